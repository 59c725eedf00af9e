"""These commands open, describe or configure the connection."""

import os
from collections.abc import Mapping

from pgregress.model.transcript import Fault
from pgregress.psql.errors import (
    EXIT_BAD_CONNECTION,
    EXIT_STOPPED_ON_ERROR,
    CommandError,
    Exit,
    unsupported,
)
from pgregress.psql.formats import render
from pgregress.psql.formats.table import Table
from pgregress.psql.formats.values import require_boolean
from pgregress.psql.reader import Reader
from pgregress.psql.session import Session
from pgregress.script.arguments import Arguments, unquoted_identifier
from pgregress.wire.connection import Connection
from pgregress.wire.dsn import is_dsn, read_keywords
from pgregress.wire.errors import ConnectError, QueryError, WireError

_REUSE = b"-reuse-previous="
_POSITIONAL = ("dbname", "user", "host", "port")
_ACCOUNT = ("user", "host", "hostaddr", "port")  # A password is reused only for the same values.


def connect(reader: Reader, arguments: Arguments) -> None:
    session = reader.session
    first = _connect_argument(session, arguments)
    reuse = None
    if first and first.startswith(_REUSE):
        reuse = require_boolean(_REUSE[:-1], first.removeprefix(_REUSE))
        first = _connect_argument(session, arguments)
    values = [first, *(_connect_argument(session, arguments) for _ in _POSITIONAL[1:])]
    pairs = zip(_POSITIONAL, values, strict=True)
    given = {key: os.fsdecode(value) for key, value in pairs if value is not None}
    if is_dsn(given.get("dbname", "")):
        if len(given) > 1:
            raise CommandError(
                b"Do not give user, host, or port separately when using a connection string"
            )
        try:
            given = read_keywords(given["dbname"])
        except ValueError as error:
            raise _failure(session, os.fsencode(str(error)), prefix=b"") from None
    elif reuse is None:
        reuse = True
    _switch(session, _conninfo(session, given, bool(reuse)))


def _connect_argument(session: Session, arguments: Arguments) -> bytes | None:
    argument = arguments.read(semicolons=False)
    if argument is None or argument == (b"-", False):
        return None
    return unquoted_identifier(argument.text, session.settings.encoding)


def _conninfo(session: Session, given: Mapping[str, str], reuse: bool) -> dict[str, str]:
    current = session.connection.keywords()
    defaults = {} if "service" in given else _defaults(session)
    base = current if reuse else defaults
    # An empty value asks for the default.
    changes = {key: value or defaults.get(key, "") for key, value in given.items()}
    stale = set()
    if changes.get("host", base.get("host")) != base.get("host"):
        stale.add("hostaddr")
    if any(changes[key] != base.get(key, current.get(key)) for key in _ACCOUNT if key in changes):
        stale.add("password")
    kept = {key: value for key, value in base.items() if key not in stale and key not in changes}
    return kept | {key: value for key, value in changes.items() if value}


def _defaults(session: Session) -> dict[str, str]:
    """Return the test's own keywords, less those whose variable \\setenv has changed.

    pg_regress names its server in the environment, so that is where a real psql connects.
    """
    first, now = session.options.env, session.system.env
    changed = {name for name in first.keys() | now.keys() if first.get(name) != now.get(name)}
    return {
        key: value
        for key, value in session.options.conninfo.items()
        if key != "dbname" and f"PG{key.upper()}" not in changed
    }


def _switch(session: Session, conninfo: Mapping[str, str]) -> None:
    session.supervisor.running_unseen(b"\\connect " + os.fsencode(conninfo.get("dbname", "")))
    old = session.connection.pg
    place = old.host, old.port
    if session.options.one_connection:
        session.connection.close_and_wait()
    try:
        connection = _open(session, conninfo)
    except ConnectError as error:
        if error.timed_out:
            session.recorder.fault(Fault.TIMEOUT, "\\connect got no answer in time")
        raise _failure(session, error.text) from None
    session.conninfo = conninfo
    session.adopt(connection)
    moved = (connection.pg.host, connection.pg.port) != place
    session.say(b"You are now connected to %b.\n" % _connection_summary(connection, moved))


def _open(session: Session, conninfo: Mapping[str, str]) -> Connection:
    try:
        return session.open(conninfo, retry=session.options.one_connection)
    except ConnectError as error:
        if _server_is_up(session):
            raise
        session.recorder.fault(Fault.LOST, str(error))
        if not session.supervisor.recover():
            raise
    return session.open(conninfo, retry=True)


def _server_is_up(session: Session) -> bool:
    """Return whether the server answers, to tell a refused \\connect from one that met a crash."""
    try:
        if session.options.one_connection:
            session.open(session.conninfo).close()
        else:
            session.connection.execute(b"")
    except WireError as error:
        return isinstance(error, QueryError)
    return True


def _failure(session: Session, text: bytes, prefix: bytes = b"\\connect: ") -> Exit:
    """Print the error, and return the Exit that keeps a script from using the wrong database."""
    session.console.error(prefix + text)
    session.recorder.error(None, text)
    return Exit(EXIT_STOPPED_ON_ERROR if session.variables.on_error_stop else EXIT_BAD_CONNECTION)


def _is_socket(host: bytes) -> bool:
    return host.startswith((b"/", b"@"))


def _connection_summary(connection: Connection, with_place: bool) -> bytes:
    pg = connection.pg
    text = b'database "%b" as user "%b"' % (pg.db, pg.user)
    if not with_place:
        return text
    if _is_socket(pg.host):
        place = b'on address "%b"' % pg.hostaddr if pg.hostaddr else b'via socket in "%b"' % pg.host
    else:
        address = b' (address "%b")' % pg.hostaddr if pg.hostaddr not in (b"", pg.host) else b""
        place = b'on host "%b"%b' % (pg.host, address)
    return b'%b %b at port "%b"' % (text, place, pg.port)


def conninfo(reader: Reader, arguments: Arguments) -> None:
    session = reader.session
    connection = session.connection
    if session.behaviour.conninfo_is_a_table:
        facts = list(_conninfo_rows(connection).items())
        table = Table([b"Parameter", b"Value"], facts, [False, False], b"Connection Information")
        session.output.write(render(table, session.settings))
    else:
        session.console.write(b"You are connected to %b.\n" % _connection_summary(connection, True))
    if connection.pg.ssl_in_use:
        raise unsupported("\\conninfo's account of an SSL connection")


def _conninfo_rows(connection: Connection) -> dict[bytes, bytes]:
    pg = connection.pg
    words = {True: b"true", False: b"false"}
    place = {}
    if not _is_socket(pg.host):
        place[b"Host"] = pg.host
    elif not pg.hostaddr:
        place[b"Socket Directory"] = pg.host
    if pg.hostaddr not in (b"", pg.host):
        place[b"Host Address"] = pg.hostaddr
    return {
        b"Database": pg.db,
        b"Client User": pg.user,
        **place,
        b"Server Port": pg.port,
        b"Options": pg.options,
        b"Protocol Version": b"%d.%d" % divmod(pg.full_protocol_version, 10000),
        b"Password Used": words[pg.used_password],
        b"GSSAPI Authenticated": words[pg.used_gssapi],
        b"Backend PID": b"%d" % pg.backend_pid,
        b"SSL Connection": words[pg.ssl_in_use],
        b"Superuser": pg.parameter_status(b"is_superuser") or b"unknown",
        b"Hot Standby": pg.parameter_status(b"in_hot_standby") or b"unknown",
    }


def encoding(reader: Reader, arguments: Arguments) -> None:
    session = reader.session
    name = arguments.next()
    if name is None:
        session.console.write(session.settings.encoding.encode() + b"\n")
        return
    try:
        session.try_query(b"set client_encoding to " + session.connection.quoted(name))
    except QueryError:
        session.console.error(name + b": invalid encoding name or conversion procedure not found")
    session.follow_parameters()


def errverbose(reader: Reader, arguments: Arguments) -> None:
    session = reader.session
    if session.last_error:
        session.console.error(session.last_error.verbose_error())
    else:
        session.console.write(b"There is no previous error.\n")
