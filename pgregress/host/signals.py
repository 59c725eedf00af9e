"""Ctrl-C and its kin, and steps that they must not leave half done."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Any

ENDING = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]
# Signals that are closer than this, in seconds, are one: `timeout`, tox and fingers send two.
REPEAT = 1.0

Handler = Callable[[int, Any], object]


def handle_ending(handler: Handler) -> dict[int, Any]:
    """Returns the handlers that it replaced. What is ignored, as under nohup, stays ignored."""
    heeded = [number for number in ENDING if signal.getsignal(number) is not signal.SIG_IGN]
    return {number: signal.signal(number, handler) for number in heeded}


def set_handlers(handlers: dict[int, Any]) -> None:
    for number, handler in handlers.items():
        signal.signal(number, handler)


class Held:
    """Stands in for signal handlers, and calls them when it is safe to."""

    def __init__(self, patience: float | None) -> None:
        self.alarm: threading.Timer | None = None
        self._patience = patience
        self.handlers: dict[int, Any] = {}
        self._arrived: tuple[int, float] | None = None
        self._released = False

    def __call__(self, number: int, _: object) -> None:
        if not self._arrived and self._patience is not None:
            self.alarm = threading.Timer(self._patience, _send_again, [number])
            self.alarm.start()
        self._arrived = self._arrived or (number, monotonic())
        if self._released or monotonic() > self._arrived[1] + REPEAT:
            self.deliver()

    def deliver(self) -> None:
        if arrived := self._arrived:
            self._arrived = None
            self.handlers[arrived[0]](arrived[0], None)

    @contextmanager
    def released(self) -> Iterator[None]:
        """For a long wait within the block."""
        self._released = True
        try:
            self.deliver()
            yield
        finally:
            self._released = False


@contextmanager
def uninterrupted(patience: float | None = None) -> Iterator[Held]:
    """Hold a signal back until the block ends, it is sent again, or `patience` seconds pass."""
    # Handlers are swapped, as a signal mask would pass to the programs that the block starts.
    held = Held(patience)
    if threading.current_thread() is threading.main_thread():  # they run in no other
        handlers = {number: signal.getsignal(number) for number in ENDING}
        held.handlers = {number: each for number, each in handlers.items() if callable(each)}
    try:
        set_handlers(dict.fromkeys(held.handlers, held))
        yield held
    finally:
        if held.alarm:
            held.alarm.cancel()
        set_handlers(held.handlers)
        held.deliver()


def _send_again(number: int) -> None:
    os.kill(os.getpid(), number)
