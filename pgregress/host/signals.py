"""This module handles Ctrl-C and other ending signals, and delays them during critical steps."""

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
# Signals within this many seconds count as one, because `timeout`, tox and users often send two.
REPEAT = 1.0

Handler = Callable[[int, Any], object]


def handle_ending(handler: Handler) -> dict[int, Any]:
    """Set a handler and return the old ones. An ignored signal, as under nohup, stays ignored."""
    heeded = [number for number in ENDING if signal.getsignal(number) is not signal.SIG_IGN]
    return {number: signal.signal(number, handler) for number in heeded}


def set_handlers(handlers: dict[int, Any]) -> None:
    for number, handler in handlers.items():
        signal.signal(number, handler)


class Held:
    """This replaces the signal handlers for a while, and calls them when that is safe."""

    def __init__(self, patience: float | None) -> None:
        self.alarm: threading.Timer | None = None
        self._patience = patience
        self.handlers: dict[int, Any] = {}
        self._arrived: tuple[int, float] | None = None
        self._released = False

    def __call__(self, number: int, _: object) -> None:
        if not self._arrived and self._patience is not None:
            self.alarm = threading.Timer(self._patience, os.kill, [os.getpid(), number])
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
        """Deliver signals at once during a long wait within an `uninterrupted` block."""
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
    if threading.current_thread() is threading.main_thread():  # Only it runs handlers.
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
