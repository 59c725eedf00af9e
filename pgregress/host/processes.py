"""Waiting for another process."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def wait_until(done: Callable[[], T], timeout: float, pause: float = 0.0005) -> T:
    """The first true answer of `done`, or its last one.

    Polls most often at first, since servers mostly start and stop within milliseconds.
    """
    started = time.monotonic()
    while not (answer := done()) and (waited := time.monotonic() - started) < timeout:
        time.sleep(pause + min(waited / 50, 0.1))
    return answer
