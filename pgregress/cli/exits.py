"""This module turns every way in which a command can fail into a message and exit code 2."""

import _thread
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

import click

from pgregress.host.exceptions import problems_of
from pgregress.host.signals import REPEAT, handle_ending, set_handlers
from pgregress.model.errors import without_passwords
from pgregress.render.escape import for_terminal


class _Interrupter:
    """This handler makes SIGTERM or a closed terminal unwind like Ctrl-C, so clean-ups run."""

    def __init__(self) -> None:
        self.signal = 0  # The last signal that came.
        self._ignore_until = 0.0

    def __call__(self, number: int, _: object) -> None:
        if time.monotonic() >= self._ignore_until:
            self.signal, self._ignore_until = number, time.monotonic() + REPEAT
            raise KeyboardInterrupt

    def on_unraisable(self, lost: "sys.UnraisableHookArgs") -> None:
        """Python drops what is raised in a destructor, so such an interrupt is sent again."""
        if lost.exc_type is KeyboardInterrupt:
            self._ignore_until = 0.0
            threading.Timer(0.01, _thread.interrupt_main, [self.signal]).start()
        else:
            sys.__unraisablehook__(lost)


@contextmanager
def clean_exits() -> Iterator[None]:
    interrupter = _Interrupter()
    hook, sys.unraisablehook = sys.unraisablehook, interrupter.on_unraisable
    try:
        before = handle_ending(interrupter)
        try:
            yield
        finally:
            set_handlers(before)
            sys.unraisablehook = hook
            sys.stdout.flush()
    except click.ClickException as error:
        message = error.format_message()  # It quotes what was typed, which may be a DSN.
        if without_passwords(message) == message:
            raise
        raise click.UsageError(without_passwords(message), getattr(error, "ctx", None)) from None
    except click.exceptions.Exit:
        raise
    except (KeyboardInterrupt, click.Abort):
        _fail(KeyboardInterrupt())
    except Exception as error:
        # An import or a class definition that is interrupted raises an error of its own.
        _fail(KeyboardInterrupt() if interrupter.signal else error)


def _fail(error: BaseException) -> NoReturn:
    with suppress(OSError):  # If the message cannot be printed, the exit code still tells.
        for problem in problems_of(error):
            click.echo(f"error: {for_terminal(str(problem))}", err=True)
    sys.exit(2)
