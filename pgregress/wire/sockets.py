"""Waiting, and the process-wide environment that libpq reads while it connects."""

import os
import select
import sys
import threading
import time
from collections.abc import Callable, Mapping
from typing import Protocol, TypeVar

from psycopg.pq import PollingStatus

NEVER = float("inf")
_LONGEST_WAIT = 3600.0
_ENVIRONMENT_LOCK = threading.Lock()

T = TypeVar("T")


def deadline_after(timeout: float) -> float:
    """A moment on the monotonic clock; a timeout of 0 never passes."""
    return time.monotonic() + timeout if timeout else NEVER


def wait_for(socket: int, deadline: float, read: bool = True, write: bool = False) -> bool:
    """False once the deadline has passed, even if the socket is ready."""
    while (left := deadline - time.monotonic()) > 0:
        if left > _LONGEST_WAIT:
            left = _LONGEST_WAIT
        if sys.platform == "win32":
            if any(select.select([socket] * read, [socket] * write, [socket], left)):
                return True
        else:
            poller = select.poll()
            poller.register(socket, read * select.POLLIN | write * select.POLLOUT)
            if poller.poll(left * 1000):
                return True
    return False


class _HasSocket(Protocol):
    @property
    def socket(self) -> int: ...


def handshake(connection: _HasSocket, poll: Callable[[], int], deadline: float) -> int | None:
    """Drives one of libpq's connection state machines to OK or FAILED; None if time ran out."""
    status: int = PollingStatus.WRITING
    while status in (PollingStatus.READING, PollingStatus.WRITING):
        reading = status == PollingStatus.READING
        if not wait_for(connection.socket, deadline, read=reading, write=not reading):
            return None
        status = poll()
    return status


class LibpqEnvironment:
    """Shows libpq the PG* variables of `env` and no others.

    Some, such as PGTZ, have no connection keyword. The C environment is changed only for the
    length of a call that does not wait, and os.environ never is.
    """

    def __init__(self, env: Mapping[str, str]) -> None:
        self._inherited = {name: os.environ[name] for name in os.environ if name[:2] == "PG"}
        self._wanted = {name: env[name] for name in env if name[:2] == "PG"}

    def call(self, function: Callable[[], T]) -> T:
        with _ENVIRONMENT_LOCK:
            try:
                _switch(self._inherited, self._wanted)
                return function()
            finally:
                _switch(self._wanted, self._inherited)


def _switch(old: Mapping[str, str], new: Mapping[str, str]) -> None:
    for name in old.keys() - new.keys():
        os.unsetenv(name)
    for name, value in new.items():
        os.putenv(name, value)
