"""This module has a libpq connection that never blocks past a deadline."""

import socket
import sys
import time
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress

from psycopg import pq
from psycopg.errors import OperationalError
from psycopg.pq import ExecStatus, PGnotify
from psycopg.pq.abc import PGconn, PGresult

from pgregress.model.transcript import Row
from pgregress.wire import libpq, sockets
from pgregress.wire.dsn import keywords_of
from pgregress.wire.errors import (
    ConnectionLost,
    Flooded,
    NeverReady,
    QueryError,
    Unresponsive,
    WireError,
)
from pgregress.wire.result import Result, memory_of, rows_of
from pgregress.wire.sockets import deadline_after, wait_for

NoticeHandler = Callable[[bytes], object]

CANCEL_GRACE = 2.0  # A cancelled statement gets this many seconds to end.
_EXIT_WAIT = 1.0
_READY_WAIT = 2.0
_NEVER_READY = b"the server sent no ReadyForQuery after that error\n"
_CANCELLED = b"57014"
# Rows always come in chunks, or libpq would gather an endless result before we could count it.
_CHUNK_ROWS = 128
_RESULT_SIZE = 2048
# A new session does not spin yet, as the test before it needs the spare core to end and be judged.
_CALM_READS = 16
_CHUNK, _ROWS = ExecStatus.TUPLES_CHUNK.value, ExecStatus.TUPLES_OK.value
_ERROR = ExecStatus.FATAL_ERROR.value
_BAD = pq.ConnStatus.BAD.value

# A pooler makes its pids up, so the backend to end must also match in name, database and user.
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
    """Open a session, or raise ConnectError.

    libpq sees the PG* variables of `env` and no inherited ones. `timeout` limits the connect, and
    then each query. A timeout of 0 means no limit.
    """
    while True:
        with ExitStack() as unless_open:
            pg = sockets.start_connecting(conninfo, env)
            connection = unless_open.enter_context(Connection(pg, env, timeout, on_notice))
            if not (other_hosts := sockets.finish_connecting(pg, env, connection.deadline)):
                unless_open.pop_all()
                return connection
        conninfo = {**conninfo, **other_hosts}


class Connection(AbstractContextManager["Connection"]):
    """`execute` makes a whole round trip. Its steps are `start_clock`, `send` and `next_result`.

    A statement that passes `deadline` is cancelled, which sets `expired`, and then normally ends in
    the server's own error. If it does not, the connection is dropped and Unresponsive is raised.
    """

    def __init__(
        self, pg: PGconn, env: Mapping[str, str], timeout: float, on_notice: NoticeHandler | None
    ) -> None:
        self.pg = pg
        self.timeout = timeout
        self.deadline = deadline_after(timeout)
        self.expired = False
        self.eager = False  # If set, waits spin for a moment before they sleep.
        self._reads = 0
        self.allowance = sys.maxsize  # Flooded is raised once more bytes than this arrive.
        self.on_notice = on_notice
        self._env = env
        self._ends_its_backend = True
        self._notifications: list[PGnotify] = []
        self._interruption: BaseException | None = None
        receiver = self._receive_notices()
        next(receiver)
        pg.notice_handler = receiver.send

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
        return self.pg.transaction_status == pq.TransactionStatus.IDLE

    @property
    def in_transaction(self) -> bool:
        """Return whether the session is inside a transaction that has not failed."""
        return self.pg.transaction_status == pq.TransactionStatus.INTRANS

    @property
    def in_failed_transaction(self) -> bool:
        return self.pg.transaction_status == pq.TransactionStatus.INERROR

    @property
    def busy(self) -> bool:
        """Return whether some results have yet to be read."""
        return self.pg.transaction_status == pq.TransactionStatus.ACTIVE

    @property
    def encoding(self) -> str:
        """Return PostgreSQL's name for the client encoding, whatever the endpoint calls it."""
        name = self.pg.parameter_status(b"client_encoding") or b""
        if name != b"UTF8":
            number = max(libpq.c.pg_char_to_encoding(name), 0)
            name = libpq.c.pg_encoding_to_char(number)
        return name.decode()

    def parameter(self, name: str) -> str | None:
        """Return a setting that the server reports, such as server_version."""
        value = self.pg.parameter_status(name.encode())
        return None if value is None else value.decode(errors="replace")

    def keywords(self) -> dict[str, str]:
        """Return every libpq keyword in force, with the defaults and the password."""
        return keywords_of(self.pg.info)

    def query(self, sql: str) -> list[tuple[str | None, ...]]:
        """Return the rows of `execute` as text."""
        return [
            tuple(None if cell is None else cell.decode(errors="surrogateescape") for cell in row)
            for row in self.execute(sql).rows
        ]

    def execute(self, sql: str | bytes, parameters: Sequence[bytes] = ()) -> Result:
        """Return the last result of `sql`, or raise QueryError or ConnectionLost."""
        sql = sql if isinstance(sql, bytes) else sql.encode(errors="surrogateescape")
        self._start_round_trip()
        try:
            if parameters:
                self.call(self.pg.send_query_params, sql, parameters)
                self.gather_rows()
            else:
                self.send(sql)
            return self.last_result()
        except KeyboardInterrupt:
            self.cancel()
            raise

    def describe(self, sql: bytes) -> Result:
        """Return the columns that `sql` would return, without running it."""
        self._start_round_trip()
        self.call(self.pg.send_prepare, b"", sql)
        self.last_result()
        self.call(self.pg.send_describe_prepared, b"")
        return self.last_result()

    def _start_round_trip(self) -> None:
        if self.pg.pipeline_status:
            self.call(self.pg.exec_, b"")  # This fails at once, with libpq's own message.
        self.start_clock()

    def last_result(self) -> Result:
        """Read all results and return the last, or raise QueryError or ConnectionLost."""
        last, errors = None, []
        try:
            for last in iter(self.next_result, None):
                if last.status == _ERROR:
                    errors.append(last)
                    # Nothing runs after an error, so the server should be ready at once.
                    self.deadline = min(self.deadline, deadline_after(_READY_WAIT))
        except Unresponsive:
            if errors and errors[0].sqlstate != _CANCELLED:
                raise NeverReady(errors[0].error + _NEVER_READY) from None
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
        """Start a query with the simple protocol."""
        self.call(self.pg.send_query, sql)
        self.gather_rows()

    def call(self, function: Callable[..., object], *arguments: object) -> None:
        """Call a method of `pg`, and turn its failure into QueryError or ConnectionLost."""
        try:
            function(*arguments)
        except OperationalError:
            raise self.failure() from None

    def failure(self) -> WireError:
        """Return an error with all that libpq has reported since the last query began."""
        return (QueryError if self.alive else ConnectionLost)(self.pg.error_message)

    def gather_rows(self, count: int = _CHUNK_ROWS) -> bool:
        """Ask for the next query's rows `count` at a time. Return False if libpq refuses."""
        try:
            self.pg.set_chunked_rows_mode(count)
        except OperationalError:
            return False
        return True

    def next_result(self, chunked: bool = False) -> Result | None:
        """Return the next result, or None after the last. Join chunks of rows unless `chunked`."""
        pg = self.pg
        rows: list[Row] = []
        tag = b""
        while True:
            while pg.is_busy():
                self._read()
                if pg.is_busy():
                    self._collect_notifications()
                    self.raise_pending()
            raw = pg.get_result()
            if self._interruption:
                self.raise_pending()
            if raw is None:
                return None
            status = raw.status
            tag = raw.command_status or tag
            if status == _CHUNK and not chunked:
                rows += rows_of(raw)
                if not tag:
                    self.allowance -= memory_of(raw)
                    self.raise_pending()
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

    def _read(self, is_sending: bool = False) -> None:
        """Wait until the socket can be read or written, and take in what has arrived."""
        pg = self.pg
        self._reads += 1
        eager = self.eager and self._reads > _CALM_READS
        try:
            if not wait_for(pg.socket, self.deadline, True, is_sending or pg.flush() == 1, eager):
                self.expire()
            pg.consume_input()
        except OperationalError:
            pass  # libpq reports the reason in the next result.

    def flush(self) -> None:
        with suppress(OperationalError):
            while self.pg.flush():
                self._read(is_sending=True)  # During a COPY, the server may have nothing to say.

    def put_copy_data(self, data: bytes) -> None:
        with suppress(OperationalError):  # The COPY's result will report the failure.
            self.pg.put_copy_data(data)
        self.flush()
        self.raise_pending()

    def end_copy(self, failure: bytes | None = None) -> None:
        with suppress(OperationalError):
            self.pg.put_copy_end(failure)

    def get_copy_data(self) -> bytes | None:
        """Return the next row of a COPY TO STDOUT, or None after the last."""
        with suppress(OperationalError):
            while self.alive:
                size, data = self.pg.get_copy_data(1)
                if size < 0:
                    break
                if size:
                    return bytes(data)
                self._read()
                self.raise_pending()
        return None

    def notifications(self) -> list[PGnotify]:
        """Return the notifications that have arrived since the last call."""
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

    def raise_pending(self) -> None:
        """Raise what a notice handler raised, or Flooded if the allowance is used up."""
        if interruption := self._interruption:
            self._interruption = None
            raise interruption
        if self.allowance < 0:
            self.abandon()
            raise Flooded(b"the server sent more than the output limit\n")

    def set_error_style(self, verbosity: int, context: int) -> None:
        """Set how libpq words errors, by its PGVerbosity and PGContextVisibility numbers."""
        libpq.c.PQsetErrorVerbosity(self.pg.pgconn_ptr, verbosity)
        libpq.c.PQsetErrorContextVisibility(self.pg.pgconn_ptr, context)

    def queue_sync(self) -> None:
        """Add a sync to the pipeline without sending anything yet."""
        if not libpq.c.PQsendPipelineSync(self.pg.pgconn_ptr):
            raise self.failure()

    def quoted(self, text: bytes, identifier: bool = False) -> bytes:
        """Quote `text` for SQL. Raise QueryError if it is not valid in the client encoding."""
        escaping = libpq.pq.Escaping(self.pg)
        try:
            escape = escaping.escape_identifier if identifier else escaping.escape_literal
            return bytes(escape(text))
        except OperationalError:
            raise self.failure() from None

    def cancel(self) -> None:
        """Ask the server to cancel the running statement. The server may ignore that."""
        sockets.request_cancel(self.pg, deadline_after(CANCEL_GRACE))

    def expire(self) -> None:
        """Cancel a statement that is past its deadline. The second time, drop the connection."""
        if self.expired:
            self.abandon()
            raise Unresponsive(b"the server did not answer in time\n")
        self.expired = True
        self.deadline = deadline_after(min(CANCEL_GRACE, max(self.timeout, 0.5)))
        self.cancel()

    def abandon(self) -> None:
        """Close a busy connection and end its backend, which would otherwise run on."""
        if not (self.alive and self._ends_its_backend):
            self.close()
            return
        keywords, pid = self.keywords(), self.pg.backend_pid
        name = self.pg.parameter_status(b"application_name")
        self.close()
        if name is None:
            return
        with suppress(WireError), connect(keywords, self._env, CANCEL_GRACE) as other:
            other._ends_its_backend = False  # A silent server would cause endless recursion.
            while other.alive and time.monotonic() < other.deadline:
                other.call(other.pg.send_query_params, _TERMINATE.encode(), [b"%d" % pid, name])
                if not other.last_result().rows:
                    return
                time.sleep(0.01)
