"""This module has the connections of a spec, and tells when one of them waits for another."""

import time
from collections import deque
from collections.abc import Container, Sequence
from contextlib import suppress

from psycopg.errors import OperationalError
from psycopg.pq import ExecStatus

from pgregress.kinds.isolation.spec import SpecStep
from pgregress.model.options import Protocol
from pgregress.model.transcript import Fault, Row
from pgregress.psql.client import CLUSTER_TAGS, ClientOptions, Supervisor
from pgregress.psql.errors import Abandoned
from pgregress.psql.protocol import send_statement
from pgregress.wire.connection import connect
from pgregress.wire.errors import QueryError
from pgregress.wire.result import Result
from pgregress.wire.sockets import wait_for

# isolationtester lets a step be silent for this long before it asks whether the step is blocked.
PATIENCE = 0.01
_FIRST_PAUSE = 0.001
_CELL_BYTES = 64  # About what Python needs for a value, besides its text.
_COPIES = (ExecStatus.COPY_IN, ExecStatus.COPY_OUT, ExecStatus.COPY_BOTH)
_IS_BLOCKED = "pg_catalog.pg_isolation_test_session_is_blocked"
_INTRODUCE = (
    "SELECT pg_catalog.pg_backend_pid(), pg_catalog.set_config('application_name', "
    "pg_catalog.current_setting('application_name') || '/' || $1, false)"
)


class Backend:
    """A Backend is one connection. What it receives waits in `inbox` until it is to be printed."""

    def __init__(self, name: bytes, options: ClientOptions, supervisor: Supervisor) -> None:
        self.name, self._options, self._supervisor = name, options, supervisor
        self.inbox: deque[bytes | Result] = deque()  # Notices and results, in their order.
        self.is_running = False
        self.has_answered = True  # The first result of its latest query has arrived.
        self.heard_at = 0.0
        self.notices_printed = 0
        self._sql, self._last_tag, self._rows = b"", b"", list[Row]()
        self._changes_cluster = False

        self.connection = connect(options.conninfo, options.env, options.timeout)
        self.pid = self.connection.pg.backend_pid
        for sql in options.setup_sql:
            with suppress(QueryError):
                self.connection.execute(sql)
        self.connection.on_notice = self.inbox.append
        with suppress(QueryError, ValueError, IndexError):  # A pooler makes libpq's pid up.
            self.pid = int(self.connection.execute(_INTRODUCE, [name]).rows[0][0] or b"")

    def send(self, sql: bytes, room: int) -> Protocol:
        """Start a query, whose answer may take `room` bytes, and return the protocol used."""
        self.connection.allowance = room
        self.connection.start_clock()
        used = send_statement(self.connection, sql, self._options.protocol)
        self.connection.gather_rows()
        self.connection.flush()
        self.is_running, self.has_answered = True, False
        self._sql, self.heard_at = sql, time.monotonic()
        return used

    def listen(self, deadline: float) -> bool:
        """Wait for more of the answer, and take it in. Return False if none came in time."""
        if not wait_for(self.connection.pg.socket, deadline, eager=self._options.spare_core):
            return False
        self.heard_at = time.monotonic()
        self.receive()
        return True

    def receive(self) -> None:
        """Take in what has arrived, without waiting."""
        connection = self.connection
        with suppress(OperationalError):  # libpq reports the reason in the next result.
            connection.pg.consume_input()
        while not connection.pg.is_busy() and self.is_running:
            self._take(connection.next_result(chunked=True))
        connection.raise_pending()

    def _take(self, result: Result | None) -> None:
        if result is None:
            self.is_running, self.has_answered, self.heard_at = False, True, time.monotonic()
            if self._changes_cluster and self.connection.idle:
                self._changes_cluster = False
                self._supervisor.transaction_ended(self._last_tag not in (b"", b"ROLLBACK"))
        elif result.status == ExecStatus.TUPLES_CHUNK:
            self._rows += result.rows
            cells = (cell for row in result.rows for cell in row or [None])
            self.connection.allowance -= sum(len(cell or b"") + _CELL_BYTES for cell in cells)
        elif result.status in _COPIES:
            raise Abandoned(Fault.UNSUPPORTED, "a spec cannot COPY from STDIN or to STDOUT")
        else:
            result.rows = self._rows or result.rows
            self.inbox.append(result)
            self._rows, self.has_answered, self._last_tag = [], True, result.tag
            if result.tag in CLUSTER_TAGS:
                self._changes_cluster = True
                self._supervisor.command_succeeded(result.tag, self._sql)

    def close(self) -> None:
        """Close the connection, and end a query that would run on and keep its locks."""
        if self.connection.alive and self.connection.busy:
            self.connection.cancel()
            self.connection.abandon()
        self.connection.close_and_wait()


class LockWatch:
    """A LockWatch decides whether a silent step is waiting for another session.

    The answer must be the one that isolationtester gets after `PATIENCE`. Once every session is
    idle or blocked, only a timer or a signal can change that answer. So for the steps in `hurried`,
    which need fear neither, it asks early and believes such a standstill at once.
    """

    def __init__(
        self, backends: Sequence[Backend], blocked_after: float, hurried: Container[SpecStep]
    ) -> None:
        """The first of `backends` is the control connection, which asks the server."""
        self._backends, self._blocked_after, self._hurried = backends, blocked_after, hurried
        self._can_ask, self._is_checked = True, False

    def check_server(self) -> None:
        """Ask once before any step, so that timing cannot decide whether a lack comes to light."""
        if not self._is_checked:
            self._is_checked = True
            self._blocked(self._backends[:1])

    def is_waiting(self, step: SpecStep, deadline: float, was_waiting: bool) -> bool:
        """Return True once the step is seen to wait, or False at its answer or the deadline."""
        backend, began = self._backends[1 + step.session], time.monotonic()
        pause = PATIENCE if step not in self._hurried else 0 if was_waiting else _FIRST_PAUSE
        while not backend.has_answered and (now := time.monotonic()) < deadline:
            if pause and backend.listen(now + pause):
                continue
            is_blocked = self._is_blocked(backend, time.monotonic() - began >= PATIENCE)
            backend.receive()  # It may have sent a notice just before it began to wait.
            if is_blocked:
                return not backend.has_answered
            pause = min(max(2 * pause, _FIRST_PAUSE), PATIENCE)
        return False

    def _is_blocked(self, backend: Backend, is_overdue: bool) -> bool:
        for each in self._backends:
            if each.is_running:
                each.receive()
        silence = time.monotonic() - max(each.heard_at for each in self._backends)
        if backend.has_answered or 0 < self._blocked_after <= silence:
            return True
        # The server looks at one session at a time, and another may move on meanwhile.
        running = [each for each in self._backends if each.is_running]
        return self._blocked([backend] if is_overdue or len(running) == 1 else running * 2)

    def _blocked(self, backends: Sequence[Backend]) -> bool:
        """Return whether the server says that each of these is blocked by one of the sessions."""
        control, *sessions = self._backends
        pids = ",".join(str(each.pid) for each in sessions)
        calls = " AND ".join(f"{_IS_BLOCKED}({each.pid}, '{{{pids}}}')" for each in backends)
        try:
            return self._can_ask and control.connection.query(f"SELECT {calls}") == [("t",)]
        except QueryError as error:
            if not self._blocked_after:
                raise Abandoned(
                    Fault.UNSUPPORTED,
                    f"the server cannot say who is blocked ({error.message}); "
                    "set blocked-after, as in --blocked-after 500ms",
                ) from None
            self._can_ask = False
            return False
