"""This module waits on libpq's sockets, each time up to a deadline: to read, connect or cancel."""

import os
import select
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Protocol, TypeVar

from psycopg import pq
from psycopg.errors import OperationalError
from psycopg.pq.abc import PGconn

from pgregress.wire import libpq
from pgregress.wire.dsn import format_dsn, keywords_of, later_hosts
from pgregress.wire.errors import ConnectError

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


_ENVIRONMENT_LOCK = threading.Lock()

T = TypeVar("T")


class PendingConnection:
    """A session that is not open yet. Set the notice handler of `pg` before `complete`."""

    def __init__(self, conninfo: Mapping[str, str], env: Mapping[str, str]) -> None:
        self._environment = LibpqEnvironment(env)
        dsn = os.fsencode(format_dsn(conninfo))
        self.pg: PGconn = self._environment.call(lambda: libpq.pq.PGconn.connect_start(dsn))

    def complete(self, deadline: float) -> dict[str, str] | None:
        """Finish connecting, or raise ConnectError.

        libpq leaves `connect_timeout` to a caller that polls. If a host stays silent for that long,
        return the keywords that name the hosts after it, for the caller to try.
        """
        pg = self.pg
        try:
            if pg.status != pq.ConnStatus.BAD:
                keywords = keywords_of(pg.info)
                limit = keywords.get("connect_timeout", "").strip()
                deadline = min(deadline, deadline_after(int(limit) if limit.isdecimal() else 0))
                if _drive(pg, self._poll, deadline) is None:
                    others = later_hosts(keywords, os.fsdecode(pg.host), os.fsdecode(pg.port))
                    if not others:
                        raise ConnectError(pg.error_message + b"timeout expired\n", timed_out=True)
                    pg.finish()
                    return others
            if pg.status == pq.ConnStatus.BAD:
                raise ConnectError(pg.error_message)
        except BaseException:
            pg.finish()
            raise
        pg.nonblocking = 1
        return None

    def _poll(self) -> int:
        # Once the start-up packet is sent, libpq has read all that it wants.
        if self.pg.status in (pq.ConnStatus.AUTH_OK, pq.ConnStatus.CHECK_WRITABLE):
            return self.pg.connect_poll()
        return self._environment.call(self.pg.connect_poll)


def request_cancel(pg: PGconn, deadline: float) -> None:
    with suppress(OperationalError):
        request = pg.cancel_conn()
        try:
            request.start()
            _drive(request, request.poll, deadline)
        finally:
            request.finish()


class _HasSocket(Protocol):
    @property
    def socket(self) -> int: ...


def _drive(connection: _HasSocket, poll: Callable[[], int], deadline: float) -> int | None:
    """Drives one of libpq's connection state machines to OK or FAILED; None if time ran out."""
    status: int = pq.PollingStatus.WRITING
    while status in (pq.PollingStatus.READING, pq.PollingStatus.WRITING):
        reading = status == pq.PollingStatus.READING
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
