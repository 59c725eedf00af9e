"""This module makes one round trip: it sends a request, and reads the results in psql's order."""

from psycopg.pq import ExecStatus

from pgregress.model.options import Protocol
from pgregress.psql import copy_data
from pgregress.psql.client import CLUSTER_TAGS
from pgregress.psql.errors import EXIT_BAD_CONNECTION, Exit
from pgregress.psql.presenter import Presenter
from pgregress.psql.protocol import BIND_VARIABLE, send_bound, send_statement
from pgregress.psql.request import Request, Send
from pgregress.psql.session import Session
from pgregress.script.tokens import count_copies_from_stdin
from pgregress.wire.errors import ConnectionLost, QueryError
from pgregress.wire.result import Result

_CHUNK, _QUERY = ExecStatus.TUPLES_CHUNK.value, Send.QUERY
_STATEMENTS = (Send.QUERY, Send.BIND, Send.BIND_NAMED, Send.PARSE, Send.CLOSE)
_FAILURES = frozenset(
    {
        ExecStatus.FATAL_ERROR,
        ExecStatus.NONFATAL_ERROR,
        ExecStatus.BAD_RESPONSE,
        ExecStatus.PIPELINE_ABORTED,
    }
)
_COPIES = frozenset({ExecStatus.COPY_IN, ExecStatus.COPY_OUT, ExecStatus.COPY_BOTH})


class Exchange:
    copies_in = 0
    _chunked = False  # FETCH_COUNT is in force.

    def __init__(self, presenter: Presenter, sql: bytes) -> None:
        self._presenter = presenter
        self._session = presenter.session
        self._sql = sql

    def run(self) -> None:
        session, presenter = self._session, self._presenter
        connection = session.connection
        connection.start_clock()
        connection.allowance = session.console.room
        try:
            with session.supervisor.sending(self._sql):
                if not _send(presenter, self._sql):
                    presenter.succeeded = False
                elif not connection.pg.pipeline_status:
                    self._read_results()
                elif session.pipeline.wanted:
                    self._read_pipeline()
                if session.awaits_transaction_end and connection.idle:
                    session.awaits_transaction_end = False
                    committed = presenter.succeeded and not presenter.rolled_back
                    session.supervisor.transaction_ended(committed)
        finally:
            session.note_expiry()
        if not presenter.succeeded and not connection.alive:
            raise ConnectionLost(b"")
        if not presenter.succeeded or presenter.request.send is Send.PARSE:
            self._skip_refused_data()

    def _choose_chunks(self) -> None:
        session, request = self._session, self._presenter.request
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
        session, presenter = self._session, self._presenter
        self._choose_chunks()
        result = session.connection.next_result(self._chunked)
        while result:
            status = result.status
            to_show = None
            if status in _FAILURES:
                presenter.show_failure(result)
            elif status == _CHUNK:
                self._read_chunks(result)
            elif status in _COPIES:
                to_show = self._copy(result)
            else:
                to_show = result
                if result.tag in CLUSTER_TAGS:
                    session.awaits_transaction_end = True
                    session.supervisor.command_succeeded(result.tag, self._sql)
            # psql looks ahead, so the next statement's notices come before this one's rows.
            result = session.connection.next_result(self._chunked)
            if to_show:
                presenter.show(to_show, last=result is None)

    def _read_chunks(self, first: Result) -> None:
        result: Result | None = first
        while result and result.status == _CHUNK:
            self._presenter.show_chunk(result, last=False)
            result = self._session.connection.next_result(chunked=True)
        if result and result.status == ExecStatus.TUPLES_OK:
            self._presenter.show_chunk(result, last=True)
        elif result:
            self._presenter.show_failure(result)

    def _read_pipeline(self) -> None:
        session, presenter = self._session, self._presenter
        connection, pipeline = session.connection, session.pipeline
        self._choose_chunks()
        result = self._next_piped()
        while result:
            result = self._take_piped(result)
        if presenter.request.send is Send.END_PIPELINE and connection.alive:
            connection.call(connection.pg.exit_pipeline_mode)
            pipeline.available = pipeline.syncs = 0
        pipeline.publish(session.variables)

    def _take_piped(self, result: Result) -> Result | None:
        """Handle one result of a pipeline, and return the next."""
        session, presenter = self._session, self._presenter
        if result.status in _COPIES:
            session.console.log(b"COPY in a pipeline is not supported, aborting connection")
            raise Exit(EXIT_BAD_CONNECTION)
        if result.status == _CHUNK:
            self._read_chunks(result)
            session.connection.next_result()
            return self._next_piped()
        if result.status in _FAILURES:
            presenter.show_failure(result)
            rest = iter(self._next_piped, None)
            return next(
                (other for other in rest if other.status != ExecStatus.PIPELINE_ABORTED), None
            )
        if result.status == ExecStatus.PIPELINE_SYNC:
            presenter.succeeded = True  # A failure affects no command after a sync.
        following = self._next_piped()
        presenter.show(result, last=following is None)
        return following

    def _next_piped(self) -> Result | None:
        connection, pipeline = self._session.connection, self._session.pipeline
        if not pipeline.wanted:
            return None
        pipeline.wanted -= 1
        chunked, self._chunked = self._chunked, False  # psql chunks only the first result.
        if not chunked:
            connection.gather_rows()
        result = connection.next_result(chunked)
        if result and result.status == ExecStatus.PIPELINE_SYNC:
            pipeline.syncs -= 1
        elif result:
            pipeline.available = max(pipeline.available - 1, 0)
            if result.status != _CHUNK and result.status not in _COPIES and connection.alive:
                connection.next_result()  # This reads the None that ends each command's results.
        return result

    def _copy(self, start: Result) -> Result | None:
        """Send or receive the data. Return the closing result if its tag is to be printed."""
        session, presenter = self._session, self._presenter
        late = session.behaviour.notes_late_failures
        if start.status == ExecStatus.COPY_IN:
            self.copies_in += 1
            copy_data.send_all(session, presenter.request.copy_source, start.binary)
            hide_tag = False
        elif start.status == ExecStatus.COPY_OUT:
            sink = presenter.request.copy_sink or presenter.sink()
            written = copy_data.receive_all(session, sink)
            presenter.succeeded &= written
            # After the rows, the tag would look like one more row.
            hide_tag = sink is session.output or (late and not written)
        else:
            session.connection.abandon()
            raise ConnectionLost(b"unexpected PQresultStatus: %d\n" % start.status)
        end = session.connection.next_result()
        if end and end.status != ExecStatus.COMMAND_OK:
            presenter.print_error(end)
            if not hide_tag:
                session.last_error = end
            if late and not hide_tag:
                session.variables.note_failure(end.sqlstate, end.message)
                return None
        elif end and not hide_tag:
            return end
        presenter.conclude()
        return None

    def _skip_refused_data(self) -> None:
        session, request = self._session, self._presenter.request
        if not session.behaviour.skips_refused_copy_data:
            return
        if request.copy_source is None or request.copy_is_inline:
            for _ in range(count_copies_from_stdin(self._sql) - self.copies_in):
                session.console.input.take_copy_data()


def _send(presenter: Presenter, sql: bytes) -> bool:
    """Send the request and return True, or else print why that failed."""
    session, request = presenter.session, presenter.request
    connection = session.connection
    try:
        if request.send is _QUERY and not connection.pg.pipeline_status:
            _send_query(presenter, sql)
        elif request.send is Send.BIND and not connection.pg.pipeline_status:
            wishes = session.variables.values.pop(BIND_VARIABLE, b"")
            presenter.as_hex = send_bound(connection, sql, request.parameters, wishes)
        else:
            _send_extended(session, request, sql)
        return True
    except QueryError as error:
        if error.result:  # The server refused to parse it.
            presenter.show_failure(error.result)
        else:
            session.report(error)
        return False
    finally:
        if connection.pg.pipeline_status:
            session.pipeline.publish(session.variables)


def _send_query(presenter: Presenter, sql: bytes) -> None:
    session = presenter.session
    chosen = wanted = session.options.protocol
    if chosen is Protocol.BINARY and not presenter.request.prints_rows:
        wanted = Protocol.EXTENDED  # \gset and the like read the values as text.
    used = send_statement(session.connection, sql, wanted)
    presenter.as_hex = used is Protocol.BINARY
    if used is not chosen and (step := session.recorder.step):
        step.fallbacks += (used,)


def _send_extended(session: Session, request: Request, sql: bytes) -> None:
    connection, pipeline = session.connection, session.pipeline
    call, pg = connection.call, connection.pg
    match request.send:
        case Send.QUERY | Send.BIND:
            call(pg.send_query_params, sql, request.parameters)
        case Send.BIND_NAMED:
            call(pg.send_query_prepared, request.statement, request.parameters)
        case Send.PARSE:
            call(pg.send_prepare, request.statement, sql)
        case Send.CLOSE:
            call(pg.send_close_prepared, request.statement)
        case Send.START_PIPELINE:
            call(pg.enter_pipeline_mode)
        case Send.SYNC | Send.END_PIPELINE:
            connection.queue_sync()
            pipeline.syncs += 1
            pipeline.release()
            if request.send is Send.END_PIPELINE:
                pipeline.want()
        case Send.FLUSH:
            connection.flush()
            raise connection.failure()  # psql counts even a complete flush as a failure.
        case Send.FLUSH_REQUEST:
            call(pg.send_flush_request)
            pipeline.release()
        case Send.GET_RESULTS:
            pipeline.want(request.result_count)
            if not pipeline.wanted:
                session.console.log(b"No pending results to get")
                raise connection.failure()
    if pg.pipeline_status and request.send in _STATEMENTS:
        pipeline.queued += 1
