import signal

pytest_plugins = [
    "tests.support.postgres",
    "tests.support.project",
    "tests.support.golden",
    "tests.support.extension",
    "tests.support.reviewing",
]


def pytest_configure():
    """Under `&` or nohup, the commands that tests interrupt would inherit an ignored signal.

    A handler is not inherited, and one that does nothing leaves this process as it was.
    """
    for number in (signal.SIGINT, signal.SIGHUP):
        if signal.getsignal(number) is signal.SIG_IGN:
            signal.signal(number, lambda *_: None)
