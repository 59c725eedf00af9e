"""This module waits on libpq's sockets, each time up to a deadline: to read, connect or cancel."""

import os
import select
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TypeVar

from psycopg import pq
from psycopg.errors import OperationalError
from psycopg.pq.abc import PGcancelConn, PGconn

from pgregress.wire import libpq
from pgregress.wire.dsn import format_dsn, keywords_of, later_hosts
from pgregress.wire.errors import ConnectError

NEVER = float("inf")
_LONGEST_WAIT = 3600.0
_SPIN_SECONDS = 0.0002
_ENVIRONMENT_LOCK = threading.Lock()

T = TypeVar("T")


def deadline_after(timeout: float) -> float:
    """Return the deadline on the monotonic clock. A timeout of 0 gives one that never passes."""
    return time.monotonic() + timeout if timeout else NEVER


def wait_for(
    socket: int, deadline: float, read: bool = True, write: bool = False, eager: bool = False
) -> bool:
    """Wait for the socket. Return False once the deadline has passed, even if it is ready.

    `eager` spins for a moment first, because most answers take less time than sleeping and waking.
    """
    while (left := deadline - time.monotonic()) > 0:
        if left > _LONGEST_WAIT:
            left = _LONGEST_WAIT
        if sys.platform == "win32":
            readers, writers = [socket] if read else [], [socket] if write else []
            if any(select.select(readers, writers, [socket], left)):
                return True
        else:
            poller = select.poll()
            poller.register(socket, (read and select.POLLIN) | (write and select.POLLOUT))
            stop_spinning = time.monotonic() + _SPIN_SECONDS if eager else 0
            while time.monotonic() < stop_spinning:
                if poller.poll(0):
                    return True
            if poller.poll(left * 1000):
                return True
    return False


def start_connecting(conninfo: Mapping[str, str], env: Mapping[str, str]) -> PGconn:
    dsn = os.fsencode(format_dsn(conninfo))
    pg: PGconn = with_libpq_variables(env, lambda: libpq.pq.PGconn.connect_start(dsn))
    return pg


def finish_connecting(pg: PGconn, env: Mapping[str, str], deadline: float) -> dict[str, str] | None:
    """Complete the connection and return None, or raise ConnectError.

    libpq leaves `connect_timeout` to a caller that polls. If a host stays silent for that long,
    return the keywords that name the hosts after it, for the caller to try.
    """

    def poll() -> int:
        # Once the start-up packet is sent, libpq has read all the variables that it wants.
        if pg.status in (pq.ConnStatus.AUTH_OK, pq.ConnStatus.CHECK_WRITABLE):
            return pg.connect_poll()
        return with_libpq_variables(env, pg.connect_poll)

    if pg.status != pq.ConnStatus.BAD:
        keywords = keywords_of(pg.info)
        limit = keywords.get("connect_timeout", "").strip()
        deadline = min(deadline, deadline_after(int(limit) if limit.isdecimal() else 0))
        if not _poll_until_done(pg, poll, deadline):
            if others := later_hosts(keywords, os.fsdecode(pg.host), os.fsdecode(pg.port)):
                return others
            raise ConnectError(pg.error_message + b"timeout expired\n", timed_out=True)
    if pg.status == pq.ConnStatus.BAD:
        raise ConnectError(pg.error_message)
    pg.nonblocking = 1
    return None


def request_cancel(pg: PGconn, deadline: float) -> None:
    with suppress(OperationalError):
        request = pg.cancel_conn()
        try:
            request.start()
            _poll_until_done(request, request.poll, deadline)
        finally:
            request.finish()


def _poll_until_done(pg: PGconn | PGcancelConn, poll: Callable[[], int], deadline: float) -> bool:
    """Poll libpq until the connection is made or has failed. Return False if time ran out."""
    status: int = pq.PollingStatus.WRITING
    while status in (pq.PollingStatus.READING, pq.PollingStatus.WRITING):
        reading = status == pq.PollingStatus.READING
        if not wait_for(pg.socket, deadline, read=reading, write=not reading):
            return False
        status = poll()
    return True


def with_libpq_variables(env: Mapping[str, str], function: Callable[[], T]) -> T:
    """Call `function` while libpq sees the PG* variables of `env` and no others.

    Some, such as PGTZ, have no connection keyword. Only the C environment changes, not os.environ.
    """
    with _ENVIRONMENT_LOCK:
        inherited, wanted = ({n: e[n] for n in e if n[:2] == "PG"} for e in (os.environ, env))
        try:
            _switch(inherited, wanted)
            return function()
        finally:
            _switch(wanted, inherited)


def _switch(old: Mapping[str, str], new: Mapping[str, str]) -> None:
    for name in old.keys() - new.keys():
        os.unsetenv(name)
    for name, value in new.items():
        os.putenv(name, value)
