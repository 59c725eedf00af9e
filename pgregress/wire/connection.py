"""A libpq connection that never blocks past a deadline."""

import socket
import sys
import time
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import suppress
from typing import Self

from psycopg import pq
from psycopg.errors import OperationalError
from psycopg.pq import PGnotify
from psycopg.pq.abc import PGconn, PGresult

from pgregress.model.transcript import Row
from pgregress.wire import libpq
from pgregress.wire.dsn import keywords_of
from pgregress.wire.errors import ConnectionLost, Flooded, QueryError, Unresponsive, WireError
from pgregress.wire.result import ExecStatus, Result, memory_of, rows_of
from pgregress.wire.sockets import PendingConnection, deadline_after, request_cancel, wait_for

NoticeHandler = Callable[[bytes], object]

CANCEL_GRACE = 2.0  # seconds that a statement gets to end, once it is cancelled
_EXIT_WAIT = 1.0
_READY_WAIT = 2.0
_NEVER_READY = b"the server sent no ReadyForQuery after that error\n"
_CANCELLED = b"57014"
# Rows always come in chunks, or libpq would gather an endless result before we could count it.
_CHUNK_ROWS = 128
_RESULT_SIZE = 2048
_CHUNK, _ROWS, _ERROR = ExecStatus.CHUNK.value, ExecStatus.ROWS.value, ExecStatus.ERROR.value
_BAD = pq.ConnStatus.BAD.value

# Behind a pooler the pid is made up, so it alone must not pick the victim.
_TERMINATE = """
SELECT pg_catalog.pg_terminate_backend(pid) FROM pg_catalog.pg_stat_activity
WHERE pid = $1 AND pid <> pg_catalog.pg_backend_pid() AND application_name = $2
  AND datname = pg_catalog.current_database() AND usename = session_user
"""


def connect(
    conninfo: Mapping[str, str],
    env: Mapping[str, str],
    timeout: float = 0,
    on_notice: NoticeHandler | None = None,
) -> "Connection":
    """Opens a session, or raises ConnectError.

    libpq sees the PG* variables of `env` and no inherited ones. `timeout` (0 for none) limits the
    connect, and then each query.
    """
    while True:
        pending = PendingConnection(conninfo, env)
        connection = Connection(pending.pg, env, timeout, on_notice)
        if not (other_hosts := pending.complete(connection.deadline)):
            return connection
        conninfo = {**conninfo, **other_hosts}


class Connection:
    """`query` does a whole round trip. For more control: `start_clock`, `send`, `next_result`.

    A statement that passes `deadline` is cancelled, which sets `expired`, and then normally ends
    in the server's own error. If it does not, the connection is dropped: Unresponsive.
    """

    def __init__(
        self, pg: PGconn, env: Mapping[str, str], timeout: float, on_notice: NoticeHandler | None
    ) -> None:
        self.pg = pg
        self.timeout = timeout
        self.deadline = deadline_after(timeout)
        self.expired = False
        self.eager = False  # there is a core to spare for watching the socket
        self.allowance = sys.maxsize  # bytes that may still arrive; past it: Flooded
        self.on_notice = on_notice
        self._env = env
        self._ends_its_backend = True
        self._notifications: list[PGnotify] = []
        self._interruption: BaseException | None = None
        receiver = self._receive_notices()
        next(receiver)
        pg.notice_handler = receiver.send

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.pg.notice_handler = None
        self.pg.finish()

    def close_and_wait(self, meanwhile: Callable[[], object] = lambda: None) -> None:
        """Close, and wait briefly until the backend is gone with its locks and temporary tables."""
        if not self.alive or self.busy:
            self.close()
            return
        with socket.socket(fileno=socket.dup(self.pg.socket)) as twin, suppress(OSError):
            self.close()
            meanwhile()
            twin.shutdown(socket.SHUT_WR)
            deadline = deadline_after(_EXIT_WAIT)
            while wait_for(twin.fileno(), deadline) and twin.recv(4096):
                pass

    @property
    def alive(self) -> bool:
        return self.pg.status != _BAD

    @property
    def idle(self) -> bool:
        """Outside any transaction."""
        return self.pg.transaction_status == pq.TransactionStatus.IDLE

    @property
    def in_transaction(self) -> bool:
        """Inside one that has not failed."""
        return self.pg.transaction_status == pq.TransactionStatus.INTRANS

    @property
    def in_failed_transaction(self) -> bool:
        return self.pg.transaction_status == pq.TransactionStatus.INERROR

    @property
    def busy(self) -> bool:
        """Some results have yet to be read."""
        return self.pg.transaction_status == pq.TransactionStatus.ACTIVE

    @property
    def encoding(self) -> str:
        """The client encoding under its proper name, whatever the endpoint calls it."""
        name = self.pg.parameter_status(b"client_encoding") or b""
        if name != b"UTF8":
            number = max(libpq.function("pg_char_to_encoding")(name), 0)
            name = libpq.function("pg_encoding_to_char")(number)
        return name.decode()

    def parameter(self, name: str) -> str | None:
        """A setting that the server reports, such as server_version."""
        value = self.pg.parameter_status(name.encode())
        return None if value is None else value.decode(errors="replace")

    def keywords(self) -> dict[str, str]:
        """Every libpq keyword in force, defaults and password included."""
        return keywords_of(self.pg.info)

    def query(
        self, sql: str | bytes, params: Sequence[str | bytes | None] = ()
    ) -> list[tuple[str | None, ...]]:
        """The rows of `execute`, as text."""
        return [
            tuple(None if cell is None else cell.decode(errors="surrogateescape") for cell in row)
            for row in self.execute(sql, params).rows
        ]

    def execute(self, sql: str | bytes, params: Sequence[str | bytes | None] = ()) -> Result:
        """The last result of `sql`, whose parameters are $1, $2...

        Raises QueryError or ConnectionLost. Without parameters it uses the simple protocol.
        """
        self._start_round_trip()
        try:
            if params:
                values = [None if value is None else _encoded(value) for value in params]
                self.call(self.pg.send_query_params, _encoded(sql), values)
                self.gather_rows()
            else:
                self.send(_encoded(sql))
            return self.last_result()
        except KeyboardInterrupt:
            self.cancel()
            raise

    def describe(self, sql: bytes) -> Result:
        """The columns that `sql` would return, without running it."""
        self._start_round_trip()
        self.call(self.pg.send_prepare, b"", sql)
        self.last_result()
        self.call(self.pg.send_describe_prepared, b"")
        return self.last_result()

    def _start_round_trip(self) -> None:
        if self.pg.pipeline_status:
            self.call(self.pg.exec_, b"")  # fails at once, in libpq's words
        self.start_clock()

    def last_result(self) -> Result:
        """Waits for all that was sent. Raises QueryError or ConnectionLost."""
        last, errors = None, []
        try:
            for last in iter(self.next_result, None):
                if last.status == _ERROR:
                    errors.append(last)
                    # Nothing runs after an error, so the server should be ready at once.
                    self.deadline = min(self.deadline, deadline_after(_READY_WAIT))
        except Unresponsive:
            if errors and errors[0].sqlstate != _CANCELLED:
                raise ConnectionLost(errors[0].error + _NEVER_READY) from None
            raise
        if not self.alive:
            raise ConnectionLost(b"".join(result.error for result in errors))
        if errors:
            raise QueryError(errors[0].error, errors[0])
        # Some engines answer an empty query with nothing at all.
        return last or Result(self.pg.make_empty_result(0), 0, b"", ())

    def start_clock(self) -> None:
        self.deadline = deadline_after(self.timeout)
        self.expired = False

    def send(self, sql: bytes) -> None:
        """Starts a simple query."""
        self.call(self.pg.send_query, sql)
        self.gather_rows()

    def call(self, function: Callable[..., object], *arguments: object) -> None:
        """Calls a method of `pg`, turning its failure into QueryError or ConnectionLost."""
        try:
            function(*arguments)
        except OperationalError:
            raise self.failure() from None

    def failure(self) -> WireError:
        """All that libpq has had to complain of since the last query began."""
        return (QueryError if self.alive else ConnectionLost)(self.pg.error_message)

    def gather_rows(self, count: int = _CHUNK_ROWS) -> bool:
        """Has the query that is next to answer deliver its rows `count` at a time."""
        try:
            self.pg.set_chunked_rows_mode(count)
        except OperationalError:
            return False
        return True

    def next_result(self, chunked: bool = False) -> Result | None:
        """None ends a query's results. Chunks of rows are joined, unless `chunked`."""
        pg = self.pg
        rows: list[Row] = []
        tag = b""
        while True:
            if pg.is_busy():
                self._await_result()
            raw = pg.get_result()
            if self._interruption:
                self._check_intake()
            if raw is None:
                return None
            status = raw.status
            tag = raw.command_status or tag
            if status == _CHUNK and not chunked:
                rows += rows_of(raw)
                if not tag:
                    self.allowance -= memory_of(raw)
                    self._check_intake()
                continue
            if status in (_CHUNK, _ROWS):
                return Result(raw, status, tag, rows or rows_of(raw))
            result = Result(raw, status, tag, ())
            if status == _ERROR:
                self._check_error(result)
            return result

    def _check_error(self, result: Result) -> None:
        self.allowance -= len(result.error) + _RESULT_SIZE
        # An error of libpq's own making means that it no longer understands the endpoint.
        if result.message is None and result.sqlstate is None and self.alive:
            self.close()
            raise ConnectionLost(result.error)

    def _await_result(self) -> None:
        pg = self.pg
        while True:
            self._read()
            if not pg.is_busy():
                return
            self._collect_notifications()
            self._check_intake()

    def _read(self) -> None:
        """Waits until the socket has moved, either way."""
        pg = self.pg
        try:
            if not wait_for(pg.socket, self.deadline, True, pg.flush() == 1, self.eager):
                self.expire()
            pg.consume_input()
        except OperationalError:
            pass  # libpq keeps the reason for the next result

    def flush(self) -> None:
        with suppress(OperationalError):
            while self.pg.flush():
                self._read()

    def put_copy_data(self, data: bytes) -> None:
        with suppress(OperationalError):  # the COPY's result will tell
            self.pg.put_copy_data(data)
        self.flush()
        self._check_intake()

    def end_copy(self, failure: bytes | None = None) -> None:
        with suppress(OperationalError):
            self.pg.put_copy_end(failure)

    def get_copy_data(self) -> bytes | None:
        """The next row of a COPY TO STDOUT; None after the last."""
        with suppress(OperationalError):
            while self.alive:
                size, data = self.pg.get_copy_data(1)
                if size < 0:
                    break
                if size:
                    return bytes(data)
                self._read()
                self._check_intake()
        return None

    def notifications(self) -> list[PGnotify]:
        """Those that have arrived since the last call."""
        self._collect_notifications()
        arrived, self._notifications = self._notifications, []
        return arrived

    def _collect_notifications(self) -> None:
        while notification := self.pg.notifies():
            self._notifications.append(notification)
            self.allowance -= len(notification.extra) + sys.getsizeof(notification)

    def _receive_notices(self) -> Generator[None, PGresult, None]:
        # Whatever is raised in libpq's callback is lost, Ctrl-C included. Unlike a function, a
        # generator is already inside its `try` when the callback enters it.
        while True:
            try:
                while True:
                    text = (yield).error_message
                    self.allowance -= len(text)
                    if self.on_notice:
                        self.on_notice(text)
            except GeneratorExit:
                return
            except BaseException as error:
                self._interruption = error

    def _check_intake(self) -> None:
        if interruption := self._interruption:
            self._interruption = None
            raise interruption
        if self.allowance < 0:
            self.abandon()
            raise Flooded(b"the server sent more than the output limit\n")

    def set_error_style(self, verbosity: int, context: int) -> None:
        """Takes libpq's PGVerbosity and PGContextVisibility."""
        libpq.function("PQsetErrorVerbosity")(self.pg.pgconn_ptr, verbosity)
        libpq.function("PQsetErrorContextVisibility")(self.pg.pgconn_ptr, context)

    def queue_sync(self) -> None:
        """Adds a sync to the pipeline without sending anything yet."""
        if not libpq.function("PQsendPipelineSync")(self.pg.pgconn_ptr):
            raise self.failure()

    def quoted(self, text: bytes, identifier: bool = False) -> bytes:
        """Raises QueryError if `text` is not valid in the client encoding."""
        escaping = libpq.pq.Escaping(self.pg)
        try:
            escape = escaping.escape_identifier if identifier else escaping.escape_literal
            return bytes(escape(text))
        except OperationalError:
            raise self.failure() from None

    def cancel(self) -> None:
        """Asks the server to cancel the running statement. It may not."""
        request_cancel(self.pg, deadline_after(CANCEL_GRACE))

    def expire(self) -> None:
        """The deadline has passed."""
        if self.expired:
            self.abandon()
            raise Unresponsive(b"the server did not answer in time\n")
        self.expired = True
        self.deadline = deadline_after(min(CANCEL_GRACE, max(self.timeout, 0.5)))
        self.cancel()

    def abandon(self) -> None:
        """Closes a busy connection and ends its backend, which would otherwise run on."""
        if not (self.alive and self._ends_its_backend):
            self.close()
            return
        keywords, pid = self.keywords(), self.pg.backend_pid
        name = self.pg.parameter_status(b"application_name")
        self.close()
        if name is None:
            return
        with suppress(WireError), connect(keywords, self._env, CANCEL_GRACE) as other:
            other._ends_its_backend = False  # Or a silent server would set off an endless chain.
            while other.alive and time.monotonic() < other.deadline:
                other.call(other.pg.send_query_params, _TERMINATE.encode(), [b"%d" % pid, name])
                if not other.last_result().rows:
                    return
                time.sleep(0.01)


def _encoded(text: str | bytes) -> bytes:
    return text if isinstance(text, bytes) else text.encode(errors="surrogateescape")
