"""Steps that must not be left half done."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_ENDING = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Holds back Ctrl-C and its kin until the block ends, unless the user presses it twice."""
    if threading.current_thread() is not threading.main_thread():
        yield  # handlers run in the main thread only
        return
    # Handlers are swapped, as a signal mask would pass to the programs that the block starts.
    arrived: list[int] = []

    def hold(number: int, _: object) -> None:
        if number == signal.SIGINT and number in arrived:
            raise KeyboardInterrupt
        arrived.append(number)

    handled = [number for number in _ENDING if callable(signal.getsignal(number))]
    handlers = {each: signal.signal(each, hold) for each in handled}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if arrived:
            signal.raise_signal(arrived[0])
