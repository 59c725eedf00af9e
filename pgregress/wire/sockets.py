"""Waiting on a socket, up to a deadline."""

import select
import sys
import time

NEVER = float("inf")
_LONGEST_WAIT = 3600.0
_WATCH = 0.0002


def deadline_after(timeout: float) -> float:
    """A moment on the monotonic clock; a timeout of 0 never passes."""
    return time.monotonic() + timeout if timeout else NEVER


def wait_for(
    socket: int, deadline: float, read: bool = True, write: bool = False, eager: bool = False
) -> bool:
    """False once the deadline has passed, even if the socket is ready.

    `eager` watches for a moment first: most answers take less time than sleeping and waking do.
    """
    while (left := deadline - time.monotonic()) > 0:
        if left > _LONGEST_WAIT:
            left = _LONGEST_WAIT
        if sys.platform == "win32":
            if any(select.select([socket] * read, [socket] * write, [socket], left)):
                return True
        else:
            poller = select.poll()
            poller.register(socket, read * select.POLLIN | write * select.POLLOUT)
            stop_watching = time.monotonic() + _WATCH if eager else 0
            while time.monotonic() < stop_watching:
                if poller.poll(0):
                    return True
            if poller.poll(left * 1000):
                return True
    return False
