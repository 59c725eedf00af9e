"""One round trip: send a request, and print its results in psql's order."""

import re
from collections.abc import Callable, Sequence

from pgregress.psql import copy_data
from pgregress.psql.console import Sink
from pgregress.psql.errors import EXIT_BAD_CONNECTION, CommandError, Exit, WriteError
from pgregress.psql.formats import render
from pgregress.psql.formats.settings import FormatError
from pgregress.psql.request import Request, Send
from pgregress.psql.sending import send
from pgregress.psql.session import Session
from pgregress.psql.table import NUMERIC_TYPES, WHOLE, Chunk, Table
from pgregress.wire.errors import ConnectionLost, QueryError
from pgregress.wire.result import Result, Status

_COMMAND, _ROWS, _CHUNK, _SYNC = map(int, (Status.COMMAND, Status.ROWS, Status.CHUNK, Status.SYNC))
_FAILURES = frozenset({Status.ERROR, Status.NONFATAL_ERROR, Status.BAD_RESPONSE, Status.ABORTED})
_COPIES = frozenset({Status.COPY_IN, Status.COPY_OUT, Status.COPY_BOTH})
_SAVEPOINT_TAGS = frozenset({b"COMMIT", b"SAVEPOINT", b"RELEASE", b"ROLLBACK"})
_CLUSTER_TAGS = frozenset(
    b"%b %b" % (verb, noun)
    for verb in (b"CREATE", b"ALTER")
    for noun in (b"ROLE", b"DATABASE", b"TABLESPACE")
)
_RETURNING_TAGS = (b"INSERT", b"UPDATE", b"DELETE", b"MERGE")
_COUNTED_TAG = re.compile(rb"(?:SELECT|INSERT \d+|UPDATE|DELETE|MERGE|FETCH|MOVE|COPY) (\d+)")


def table_of(result: Result) -> Table:
    rows = result.rows
    if result.binary:  # psql takes every value for a C string
        rows = [tuple(cell and cell.partition(b"\0")[0] for cell in row) for row in rows]
    return Table(result.names, rows, [oid in NUMERIC_TYPES for oid in result.types])


class Exchange:
    copies_in = 0
    moved_savepoints = False  # so that ON_ERROR_ROLLBACK's own is not there to release
    generated: Sequence[bytes] = ()  # by \gexec
    fewest_rows: int | None = None  # in any result, for \watch
    _succeeded = True
    _chunked = False
    _last_tag = b""
    _target: Sink | None = None

    def __init__(self, session: Session, request: Request, sql: bytes) -> None:
        self._session = session
        self.request = request
        self._sql = sql

    def run(self) -> bool:
        session = self._session
        connection = session.connection
        connection.start_clock()
        connection.allowance = session.console.room
        try:
            if not send(session, self.request, self._sql):
                return False
            if not connection.pg.pipeline_status:
                self._choose_chunks()
                self._read_results()
            elif session.pipeline.wanted:
                self._choose_chunks()
                self._read_pipeline()
        finally:
            if connection.expired:
                session.note_expiry()
        if self._target:
            self._target.close()
        if not self._succeeded and not connection.alive:
            raise ConnectionLost(b"")
        return self._succeeded

    def _choose_chunks(self) -> None:
        session, request = self._session, self.request
        count = session.variables.fetch_count
        if (
            count > 0
            and session.variables.show_all_results
            and request.prints_rows
            and not (request.watching or session.behaviour.fetches_by_cursor)
        ):
            self._chunked = session.connection.gather_rows(count)
            if not self._chunked:
                session.console.warning(b"fetching results in chunked mode failed")
        else:
            session.connection.gather_rows()

    def _read_results(self) -> None:
        next_result = self._session.connection.next_result
        result = next_result(self._chunked)
        while result:
            status = result.status
            shown: Result | None = result
            if status in _FAILURES:
                self._report(result)
                shown = None
            elif status == _CHUNK:
                self._print_chunks(result)
                shown = None
            elif status in _COPIES:
                shown = self._copy(result)
            # psql looks ahead, so the next statement's notices come before this one's rows.
            result = next_result(self._chunked)
            if shown:
                self._show(shown, last=result is None)

    def _read_pipeline(self) -> None:
        session = self._session
        connection, pipeline = session.connection, session.pipeline
        result = self._next_piped()
        while result:
            shown: Result | None = result
            if result.status in _COPIES:
                session.console.log(b"COPY in a pipeline is not supported, aborting connection")
                raise Exit(EXIT_BAD_CONNECTION)
            if result.status in _FAILURES:
                self._report(result)
                result = self._next_piped()
                while result and result.status == Status.ABORTED:
                    result = self._next_piped()
                continue
            if result.status == _SYNC:
                self._succeeded = True  # a sync ends a failure's reach
            elif result.status == _CHUNK:
                self._print_chunks(result)
                shown = None
                connection.next_result()
            result = self._next_piped()
            if shown:
                self._show(shown, last=result is None)
        if self.request.send is Send.END_PIPELINE and connection.alive:
            connection.call(connection.pg.exit_pipeline_mode)
            pipeline.available = pipeline.syncs = 0
        pipeline.publish(session.variables)

    def _next_piped(self) -> Result | None:
        connection, pipeline = self._session.connection, self._session.pipeline
        if not pipeline.wanted:
            return None
        pipeline.wanted -= 1
        chunked, self._chunked = self._chunked, False
        if not chunked:
            connection.gather_rows()
        result = connection.next_result(chunked)
        if result and result.status == _SYNC:
            pipeline.syncs -= 1
        elif result:
            pipeline.available = max(pipeline.available - 1, 0)
            if result.status != _CHUNK and result.status not in _COPIES and connection.alive:
                connection.next_result()  # the None that ends each command's results
        return result

    def _report(self, result: Result) -> None:
        session = self._session
        self._succeeded = False
        if result.status == Status.ABORTED:
            session.console.log(b"Pipeline aborted, command did not run")
        elif text := result.error:
            session.console.log(text)
            session.recorder.error(result.sqlstate, text)
            session.last_error = result
        if not self.request.watching:
            session.variables.note_failure(result.sqlstate, result.message)

    def fail(self, error: QueryError) -> bool:
        """Reports the failure of a query that stood in for the script's."""
        if error.result:
            self._report(error.result)
        else:
            self._session.report(error)
            self._session.variables.note_failure(None, None)
        return False

    def _copy(self, start: Result) -> Result | None:
        """Moves the data. Returns the closing result, if its tag is to be shown."""
        session, request = self._session, self.request
        sink = None
        if start.status == Status.COPY_IN:
            self.copies_in += 1
            copy_data.send_all(session, request.copy_source, start.binary)
        elif start.status == Status.COPY_OUT:
            sink = request.copy_sink or self._open_target()
            if not copy_data.receive_all(session, sink):
                self._succeeded, sink = False, None
        else:
            session.connection.abandon()
            raise ConnectionLost(b"unexpected PQresultStatus: 8\n")
        end = session.connection.next_result()
        if end and end.status != _COMMAND:
            self._succeeded = False
            session.console.log(end.error)
            session.recorder.error(end.sqlstate, end.error)
        late = session.behaviour.notes_late_failures
        if sink is session.output or (late and start.status == Status.COPY_OUT and not sink):
            end = None  # a tag would pass for data
        if end is None or (end.status != _COMMAND and not late):
            self.conclude(self._succeeded)
        elif end.status == _COMMAND:
            return end
        else:
            session.variables.note_failure(end.sqlstate, end.message)
        return None

    def _open_target(self) -> Sink | None:
        """Where rows go; None if that is a file which cannot be written."""
        session, target = self._session, self.request.target
        if target is None:
            return session.output
        if self._target is None:
            try:
                self._target = session.system.sink(target)
            except CommandError as error:
                session.console.error(error.message)
                self._succeeded = False
        return self._target

    def _print(self, table: Table, chunk: Chunk = WHOLE) -> None:
        session = self._session
        sink = self._open_target()
        if sink is None:
            return
        if chunk is not WHOLE:
            chunk = chunk._replace(to_stdout=sink is session.console)
        try:
            sink.write(render(table, self.request.settings or session.settings, chunk))
        except WriteError as error:
            session.console.error(error.message)
            self._succeeded = False

    def _print_chunks(self, first: Result) -> None:
        session = self._session
        result: Result | None = first
        count, tag = 0, b""
        while result and result.status == _CHUNK:
            self._print(table_of(result), Chunk(not count, False, count))
            count, tag = count + len(result.rows), result.tag
            result = session.connection.next_result(chunked=True)
        if result and result.status == _ROWS:
            self._print(table_of(result), Chunk(False, True, count))
            if (tag := result.tag or tag).startswith(_RETURNING_TAGS):
                self._print_tag(tag)
            session.variables.note_success(b"%d" % count)
        elif result:
            self._report(result)

    def show_fetched(self, fetch: Callable[[], Result], size: int) -> bool:
        """Prints a cursor's rows, `size` at a time."""
        count = 0
        while self.request.prefix is None:
            result = fetch()
            last = len(result.rows) < size
            self._print(table_of(result), Chunk(not count, last, count))
            count += len(result.rows)
            if last:
                self._session.variables.note_success(b"%d" % count)
                break
        else:
            self._show(fetch(), last=True)
        if self._target:
            self._target.close()
        return self._succeeded

    def show_last(self, result: Result) -> bool:
        self._show(result, last=True)
        return self._succeeded

    def _show(self, result: Result, last: bool) -> None:
        session, tag = self._session, result.tag
        visible = last or session.variables.show_all_results
        if result.status == _ROWS:
            try:
                self._show_rows(result, last, visible)
            except (CommandError, FormatError) as error:
                session.console.error(error.message)
                self._succeeded = False
            if visible and tag.startswith(_RETURNING_TAGS):
                self._print_tag(tag)
        elif result.status == _COMMAND:
            if visible:
                self._print_tag(tag)
            if tag in _SAVEPOINT_TAGS:
                self.moved_savepoints = True
            elif tag in _CLUSTER_TAGS:
                session.awaits_transaction_end = True
                session.supervisor.command_succeeded(tag, self._sql)
        if last and not self.request.watching:
            self._last_tag = tag
            self.conclude(self._succeeded)

    def conclude(self, succeeded: bool) -> None:
        """Sets the variables that tell of the last result."""
        if succeeded or not self._session.behaviour.notes_late_failures:
            counted = _COUNTED_TAG.fullmatch(self._last_tag)
            self._session.variables.note_success(counted[1] if counted else b"0")
        else:
            self._session.variables.note_failure(None, None)

    def _show_rows(self, result: Result, last: bool, visible: bool) -> None:
        session, request = self._session, self.request
        if request.watching:
            self.fewest_rows = min(len(result.rows), self.fewest_rows or len(result.rows))
        if request.prints_rows or not last:
            if visible:
                self._print(table_of(result))
        elif request.prefix is not None:
            _store(session, request.prefix, result.names, table_of(result).rows)
        elif request.execute:
            self.generated = [cell for row in result.rows for cell in row if cell is not None]
        elif request.crosstab is not None:
            from pgregress.psql.formats.crosstab import pivot

            self._print(pivot(table_of(result), request.crosstab, session.settings))

    def _print_tag(self, tag: bytes) -> None:
        session = self._session
        session.print_status(tag)
        session.variables.values[b"LASTOID"] = b"0"


def _store(
    session: Session, prefix: bytes, names: list[bytes], rows: Sequence[Sequence[bytes | None]]
) -> None:
    """\\gset."""
    if len(rows) != 1:
        raise CommandError(
            b"%b returned for \\gset" % (b"more than one row" if rows else b"no rows")
        )
    for name, value in zip(names, rows[0], strict=True):
        if session.variables.is_special(prefix + name):
            message = b'attempt to \\gset into specially treated variable "%b" ignored'
            session.console.warning(message % (prefix + name))
        else:
            session.variables.set(prefix + name, value)
