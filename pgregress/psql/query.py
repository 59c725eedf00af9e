"""One query from the script, with all that psql does before and after it."""

from contextlib import suppress
from dataclasses import replace
from time import perf_counter

from pgregress.psql.errors import CommandError, unsupported
from pgregress.psql.request import PLAIN, Request
from pgregress.psql.results import Exchange
from pgregress.psql.session import Session
from pgregress.script.tokens import count_copies_from_stdin, leading_words, tokens
from pgregress.wire.errors import QueryError
from pgregress.wire.result import Result, Status

_SAVEPOINT = b"SAVEPOINT pg_psql_temporary_savepoint"
_CURSOR = b"_psql_cursor"
# How the statements begin that need no BEGIN, or that a transaction would make fail.
_OUTSIDE_TRANSACTIONS = tuple(
    words + b" "
    for words in (
        *(b"abort", b"begin", b"start", b"commit", b"end", b"rollback", b"prepare transaction"),
        *(b"vacuum", b"cluster ", b"alter system", b"discard all"),
        *(b"create database", b"create tablespace"),
        *(b"create index concurrently", b"create unique index concurrently"),
        *(b"drop database", b"drop system", b"drop tablespace", b"drop index concurrently"),
        *(b"reindex database", b"reindex system", b"reindex tablespace"),
        *(b"reindex index concurrently", b"reindex table concurrently"),
    )
)


def run_query(session: Session, sql: bytes) -> bool:
    """Sends `sql` as `session.request` asks, prints the answer, and says whether all went well."""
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
        session.query(_SAVEPOINT)

    started = perf_counter()
    exchange = Exchange(session, request, sql)
    succeeded = _exchange(session, request, sql, exchange)
    if not succeeded and variables.echo == "errors":
        session.console.log(b"STATEMENT:  " + sql)
    if guarded:
        _leave_savepoint(session, exchange)
    if session.timing:
        print_timing(session, perf_counter() - started)
    if session.awaits_transaction_end and session.connection.idle:
        session.awaits_transaction_end = False
        session.supervisor.transaction_ended()
    session.follow_parameters()
    print_notifications(session)
    return succeeded


def _exchange(session: Session, request: Request, sql: bytes, exchange: Exchange) -> bool:
    if request.describe:
        return _describe(session, sql, exchange)
    if session.variables.fetch_count > 0 and _uses_cursor(session, request, sql):
        return _fetch_by_cursor(session, request, sql, exchange)
    if session.options.client_copy_dir:
        from pgregress.psql.client_copy import copy_from_client

        if (copied := copy_from_client(session, request, sql)) is not None:
            return copied
    succeeded = exchange.run()
    if (not succeeded or request is not PLAIN) and session.behaviour.skips_refused_copy_data:
        skip_refused_data(session, exchange, sql)
    return _execute_cells(session, exchange) if succeeded and exchange.generated else succeeded


def skip_refused_data(session: Session, exchange: Exchange, sql: bytes) -> None:
    for _ in range(count_copies_from_stdin(sql) - exchange.copies_in):
        if exchange.request.copy_source is None:
            session.console.input.take_copy_data()
        elif exchange.request.copy_is_inline:
            list(exchange.request.copy_source(False))


def _execute_cells(session: Session, exchange: Exchange) -> bool:
    """\\gexec."""
    succeeded = True
    for sql in exchange.generated:
        if session.variables.echo == "all":
            session.console.write(sql + b"\n")
        session.request = replace(exchange.request, execute=False)
        if not run_query(session, sql):
            succeeded = False
            if session.variables.on_error_stop:
                break
    exchange.conclude(succeeded)
    return succeeded


def _needs_begin(sql: bytes) -> bool:
    return not (b" ".join(leading_words(sql, 4)) + b" ").startswith(_OUTSIDE_TRANSACTIONS)


def _leave_savepoint(session: Session, exchange: Exchange) -> None:
    if session.connection.in_failed_transaction:
        session.query(b"ROLLBACK TO " + _SAVEPOINT.removeprefix(b"SAVEPOINT "))
    elif session.connection.in_transaction and not exchange.moved_savepoints:
        session.query(b"RELEASE " + _SAVEPOINT.removeprefix(b"SAVEPOINT "))


def print_timing(session: Session, seconds: float) -> None:
    minutes, rest = divmod(seconds, 60)
    hours, minutes = divmod(minutes, 60)
    clock = b"%02d:" % hours * bool(hours) + b"%02d:%06.3f" % (minutes, rest)
    session.console.write(
        b"Time: %.3f ms%b\n" % (seconds * 1000, b" (%b)" % clock * (seconds >= 1))
    )


def print_notifications(session: Session) -> None:
    for notification in session.connection.notifications():
        payload = b' with payload "%b"' % notification.extra if notification.extra else b""
        session.output.write(
            b'Asynchronous notification "%b"%b received from server process with PID %d.\n'
            % (notification.relname, payload, notification.be_pid)
        )


def _describe(session: Session, sql: bytes, exchange: Exchange) -> bool:
    """\\gdesc."""
    try:
        described = session.connection.describe(sql)
        if not described.names:
            session.output.write(b"The command has no result, or the result has no columns.\n")
            session.variables.note_success(b"0")
            return True
        return exchange.show_last(session.try_query(_type_names_query(session, described)))
    except QueryError as error:
        return exchange.fail(error)
    finally:
        session.note_expiry()


def _type_names_query(session: Session, described: Result) -> bytes:
    columns = zip(described.names, described.types, described.type_modifiers, strict=True)
    rows = b", ".join(
        b"(%b, pg_catalog.format_type(%d, %d))" % (session.connection.quoted(name), oid, modifier)
        for name, oid, modifier in columns
    )
    return b'SELECT * FROM (VALUES %b) AS described ("Column", "Type")' % rows


def _uses_cursor(session: Session, request: Request, sql: bytes) -> bool:
    if not session.behaviour.fetches_by_cursor or request.execute or request.crosstab is not None:
        return False
    first = next((token.word for token in tokens(sql) if token.text != b"("), b"")
    return first in (b"select", b"values")


def _fetch_by_cursor(session: Session, request: Request, sql: bytes, exchange: Exchange) -> bool:
    """FETCH_COUNT before psql 17. The cursor shows in the LINE of an error."""
    own_transaction = session.connection.idle
    if own_transaction:
        session.query(b"BEGIN")
    try:
        last = session.try_query(b"DECLARE %b NO SCROLL CURSOR FOR\n%b" % (_CURSOR, sql))
        if last.status != Status.COMMAND:  # of several statements
            raise QueryError(b"")
        count = session.variables.fetch_count if request.prefix is None else 2
        fetch = b"FETCH FORWARD %d FROM %b" % (count, _CURSOR)
        succeeded = exchange.show_fetched(lambda: session.try_query(fetch), count)
    except QueryError as error:
        succeeded = exchange.fail(error)
    with suppress(QueryError):
        session.try_query(b"CLOSE " + _CURSOR)
    if own_transaction:
        try:
            session.query(b"COMMIT" if succeeded else b"ROLLBACK")
        except CommandError:
            return False
    return succeeded
