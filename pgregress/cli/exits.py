"""Every way a command can fail ends here, in a message and exit code 2."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from pgregress.model.errors import HarnessError, Problem
from pgregress.render.escape import for_terminal


@contextmanager
def clean_exits() -> Iterator[None]:
    # A CI runner's SIGTERM, or a closed terminal, unwinds as Ctrl-C does, so clean-ups run.
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.default_int_handler)
    try:
        yield
    except HarnessError as error:
        _fail(*error.problems)
    except KeyboardInterrupt:
        _fail(Problem("interrupted"))
    except BrokenPipeError:
        raise  # click ends quietly, as a command in a pipe should
    except OSError as error:
        _fail(Problem.of_os_error(error))


def _fail(*problems: Problem) -> None:
    for problem in problems:
        click.echo(f"error: {for_terminal(str(problem))}", err=True)
    sys.exit(2)
