"""This module runs one query of the script, with all that psql does before and after it."""

import re
from contextlib import suppress
from time import monotonic, perf_counter

from msgspec.structs import replace
from psycopg.pq import ExecStatus

from pgregress.psql.client_copy import copy_from_client
from pgregress.psql.errors import overdue, unsupported
from pgregress.psql.exchange import Exchange
from pgregress.psql.presenter import Presenter
from pgregress.psql.request import PLAIN
from pgregress.psql.session import Session
from pgregress.script.effects import setting_reset_by
from pgregress.script.tokens import leading_words, tokens
from pgregress.wire.errors import QueryError
from pgregress.wire.result import Result
from pgregress.wire.sockets import deadline_after

_SAVEPOINT = b"pg_psql_temporary_savepoint"
_CURSOR = b"_psql_cursor"
# AUTOCOMMIT off sends no BEGIN before these: the statements that control transactions, and those
# whose page in PostgreSQL's manual says that they cannot run inside a transaction block.
_OUTSIDE_TRANSACTIONS = re.compile(
    rb"""(?x) (?: begin | start | commit | end | rollback | abort | prepare\ transaction
    | (?:create|drop)\ (?: database | tablespace | (?:unique\ )?index\ concurrently )
    | reindex\ (?: database | system | (?:index|table)\ concurrently )
    | alter\ system | discard\ all | vacuum | cluster[ ] )[ ]"""
)


def run_query(session: Session, sql: bytes) -> bool:
    """Send `sql` as `session.request` asks, print the answer, and return whether it succeeded."""
    request, session.request = session.request, PLAIN
    variables, connection = session.variables, session.connection
    if variables.singlestep:
        raise unsupported("SINGLESTEP, which is interactive")
    if variables.echo == "queries":
        session.console.write(sql + b"\n")
    if not variables.autocommit and connection.idle and _needs_begin(sql):
        session.query(b"BEGIN")
    guarded = variables.on_error_rollback == "on" and connection.in_transaction
    if guarded:
        session.query(b"SAVEPOINT " + _SAVEPOINT)

    started = perf_counter()
    presenter = Presenter(session, request)
    if request.describe:
        _describe(presenter, sql)
    elif variables.fetch_count > 0 and _uses_cursor(presenter, sql):
        _fetch_by_cursor(presenter, sql)
    elif not (session.options.client_copy_dir and copy_from_client(presenter, sql)):
        Exchange(presenter, sql).run()
    presenter.close()
    if session.options.assignments and presenter.succeeded:
        _assign_again(session, sql)
    if presenter.generated:
        _run_generated(presenter)
    if not presenter.succeeded and variables.echo == "errors":
        session.console.log(b"STATEMENT:  " + sql)
    if guarded:
        _leave_savepoint(presenter)
    if session.timing:
        print_timing(session, perf_counter() - started)
    session.follow_parameters()
    _print_notifications(session)
    return presenter.succeeded


def _assign_again(session: Session, sql: bytes) -> None:
    """Bring back the values that a RESET would have gone back to, had they taken at start-up."""
    reset = setting_reset_by(sql)
    for name, assignment in session.options.assignments.items():
        if reset in ("all", name.lower()):
            with suppress(QueryError):
                session.try_query(assignment)


def _run_generated(presenter: Presenter) -> None:
    """Run the statements that \\gexec found in a result."""
    session = presenter.session
    for sql in presenter.generated:
        if session.variables.echo == "all":
            session.console.write(sql + b"\n")
        session.request = replace(presenter.request, execute=False)
        if not run_query(session, sql):
            presenter.succeeded = False
            if session.variables.on_error_stop:
                break
    presenter.finish_generated()


def _needs_begin(sql: bytes) -> bool:
    return not _OUTSIDE_TRANSACTIONS.match(b" ".join(leading_words(sql, 4)) + b" ")


def _leave_savepoint(presenter: Presenter) -> None:
    session = presenter.session
    if session.connection.in_failed_transaction:
        session.query(b"ROLLBACK TO " + _SAVEPOINT)
    elif session.connection.in_transaction and not presenter.moved_savepoints:
        session.query(b"RELEASE " + _SAVEPOINT)


def print_timing(session: Session, seconds: float) -> None:
    minutes, rest = divmod(seconds, 60)
    hours, minutes = divmod(minutes, 60)
    clock = (b"%02d:" % hours if hours else b"") + b"%02d:%06.3f" % (minutes, rest)
    session.console.write(
        b"Time: %.3f ms%b\n" % (seconds * 1000, b" (%b)" % clock if seconds >= 1 else b"")
    )


def _print_notifications(session: Session) -> None:
    for notification in session.connection.notifications():
        payload = b' with payload "%b"' % notification.extra if notification.extra else b""
        session.output.write(
            b'Asynchronous notification "%b"%b received from server process with PID %d.\n'
            % (notification.relname, payload, notification.be_pid)
        )


def _describe(presenter: Presenter, sql: bytes) -> None:
    """Print the names and types of the query's columns, for \\gdesc."""
    session = presenter.session
    try:
        described = session.connection.describe(sql)
        if described.names:
            presenter.show(session.try_query(_type_names_query(session, described)), last=True)
        else:
            session.output.write(b"The command has no result, or the result has no columns.\n")
            presenter.conclude()
    except QueryError as error:
        session.note_expiry()
        presenter.show_refusal(error)


def _type_names_query(session: Session, described: Result) -> bytes:
    columns = zip(described.names, described.columns, strict=True)
    rows = b", ".join(
        b"(%b, pg_catalog.format_type(%d, %d))" % (session.connection.quoted(name), oid, modifier)
        for name, (oid, modifier) in columns
    )
    return b'SELECT * FROM (VALUES %b) AS described ("Column", "Type")' % rows


def _uses_cursor(presenter: Presenter, sql: bytes) -> bool:
    request = presenter.request
    if not presenter.session.behaviour.fetches_by_cursor:
        return False
    first = next((token.word for token in tokens(sql) if token.text != b"("), b"")
    return first in (b"select", b"values") and not request.execute and request.crosstab is None


def _fetch_by_cursor(presenter: Presenter, sql: bytes) -> None:
    """Follow FETCH_COUNT as psql before 17 does. The cursor shows in the LINE of an error."""
    session = presenter.session
    own_transaction = session.connection.idle
    if own_transaction:
        session.query(b"BEGIN")
    try:
        last = session.try_query(b"DECLARE %b NO SCROLL CURSOR FOR\n%b" % (_CURSOR, sql))
        if last.status != ExecStatus.COMMAND_OK:  # `sql` held several statements.
            raise QueryError(b"")
        _drain_cursor(presenter)
    except QueryError as error:
        presenter.show_refusal(error)
    with suppress(QueryError):
        session.try_query(b"CLOSE " + _CURSOR)
    if own_transaction:
        session.query(b"COMMIT" if presenter.succeeded else b"ROLLBACK")


def _drain_cursor(presenter: Presenter) -> None:
    session = presenter.session
    size = session.variables.fetch_count if presenter.request.prints_rows else 2
    fetch = b"FETCH FORWARD %d FROM %b" % (size, _CURSOR)
    if not presenter.request.prints_rows:
        presenter.show(session.try_query(fetch), last=True)
        return
    deadline, last = deadline_after(session.options.timeout), False
    while not last:
        result = session.try_query(fetch)
        last = len(result.rows) < size
        presenter.show_chunk(result, last)
        if monotonic() > deadline:
            session.connection.abandon()
            raise overdue(session.options.timeout)
