"""This module keeps one connection to each server, for statements that need no psql."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

from pgregress.engine.job_maker import endpoint_info
from pgregress.model.errors import HarnessError, Problem, harness_error
from pgregress.model.options import Protocol
from pgregress.model.transcript import Fault
from pgregress.reference.answers import Answer
from pgregress.reference.generate.samples import BoundStatement
from pgregress.reference.generate.schema import qualified
from pgregress.reference.generate.types import OIDS
from pgregress.reference.metadata import miscounts
from pgregress.reference.servers import Servers
from pgregress.script.output import first_line
from pgregress.server.admin import Admin
from pgregress.server.base import Lease, Server
from pgregress.wire.connection import Connection
from pgregress.wire.errors import ConnectError, ConnectionLost, QueryError, Unresponsive, WireError
from pgregress.wire.result import in_hex

_TIMEOUT = 10.0  # These seconds are ample, as a generated statement takes about a millisecond.
_ANSWER_BYTES = 64 << 20

# These are PostgreSQL's defaults and not pg_regress's, as an engine with no settings follows them.
_ENV = {
    "PGTZ": "UTC",
    "PGDATESTYLE": "ISO, MDY",
    "PGCLIENTENCODING": "UTF8",
    "PGAPPNAME": "pgregress",
}
_OPTIONS = "-c intervalstyle=postgres"
_MULTIBYTE = BoundStatement("SELECT length('é日')")
_PING = BoundStatement("SELECT 1")


class RawSession:
    """A RawSession returns errors and crashes as answers. It raises if the server stays down."""

    def __init__(self, role: str, server: Server, lease: Lease, timeout: float) -> None:
        database = lease.database
        options = f"{database.env.get('PGOPTIONS', '')} {_OPTIONS}".strip()
        env = {**database.env, **_ENV, "PGOPTIONS": options}
        settings = server.session_settings(database, env)
        self.info = endpoint_info(database, settings)
        self.schema = ""  # If set, the generated tables go in this schema.
        self.reconnections = 0
        self.role = role
        self._lease = lease
        self._setup = settings.setup_sql
        self._timeout = timeout
        self._admin = Admin(database.conninfo, settings.environment(env))
        self._connection: Connection | None = None
        self._down = False  # The server went down and did not come back.
        self._send_error: WireError | None = None

    def ask(self, statement: BoundStatement) -> Answer:
        self.send(statement)
        return self.receive(statement)

    def send(self, statement: BoundStatement) -> None:
        connection = self.connection
        sql = qualified(statement.sql, self.schema).encode()
        connection.start_clock()
        connection.allowance = _ANSWER_BYTES
        try:
            if not statement.is_simple:
                values = [None if each is None else each.encode() for each in statement.parameters]
                types = [OIDS[each] for each in statement.types] or None
                is_binary = int(statement.protocol is Protocol.BINARY)
                connection.call(
                    connection.pg.send_query_params, sql, values, types, None, is_binary
                )
                connection.gather_rows()
            else:
                connection.send(sql)
        except WireError as error:
            self._send_error = error

    def receive(self, statement: BoundStatement) -> Answer:
        answer = self._answer(statement)
        if answer.sqlstate is not None and not answer.fault and statement is not _PING:
            # Some engines hang up after an error, and the next statement must not get the blame.
            answer.fault = self.ask(_PING).fault
        if answer.fault:
            self.close()
        return answer

    def close(self) -> None:
        if self._connection:
            self._admin.close()
            self._connection = None
            self.reconnections += 1

    @property
    def connection(self) -> Connection:
        if not self._connection:
            self._connection = self._connect()
        return self._connection

    def _connect(self) -> Connection:
        try:
            # Recover before every reconnection: a server that is going down may still accept one.
            if self.reconnections and not self._down:
                self._down = not self._lease.recover().up
            if self._down:
                raise harness_error(
                    f"the {self.role} went down and did not come back, so the rest did not run",
                    "see its log; --restart-command can bring a target back",
                )
            connection = self._admin.connect()
            for sql in self._setup:
                with suppress(QueryError):
                    connection.execute(sql)
        except (ConnectError, ConnectionLost) as error:
            raise harness_error(f"cannot connect to the {self.role}: {error}") from None
        connection.timeout = self._timeout
        return connection

    def _answer(self, statement: BoundStatement) -> Answer:
        connection = self.connection
        send_error, self._send_error = self._send_error, None
        try:
            if send_error:
                raise send_error
            result = connection.last_result()
            rows = in_hex(result.rows) if statement.protocol is Protocol.BINARY else result.rows
            is_counted = statement.writes or (rows and miscounts(result.tag, len(rows)))
            count = result.tag.rpartition(b" ")[2] if is_counted else None
            answer = Answer(rows, count, types=result.columns)
        except QueryError as error:
            prefix = f"{self.schema}.".encode()
            text = error.text.replace(prefix, b"") if self.schema else error.text
            answer = Answer(sqlstate=error.sqlstate, error=text)
        except ConnectionLost as error:
            fault = Fault.TIMEOUT if isinstance(error, Unresponsive) else Fault.LOST
            answer = Answer(error=error.text, fault=fault)
        except KeyboardInterrupt:
            connection.cancel()
            raise
        return Answer(fault=Fault.TIMEOUT) if connection.expired else answer


class SessionPair(NamedTuple):
    reference: RawSession
    target: RawSession

    def ask(
        self, statement: BoundStatement, meanwhile: Callable[[], object] = lambda: None
    ) -> tuple[Answer, Answer]:
        """Return the reference's answer and the target's. `meanwhile` runs while they work."""
        self.reference.send(statement)
        self.target.send(statement)
        meanwhile()
        return self.reference.receive(statement), self.target.receive(statement)


@contextmanager
def connected(servers: Servers) -> Iterator[SessionPair]:
    timeout = _TIMEOUT if servers.options.timeout is None else servers.options.timeout
    with ExitStack() as stack:

        def connect(role: str, server: Server, timeout: float) -> RawSession:
            opened = RawSession(role, server, servers.lease(server, stack), timeout)
            stack.callback(opened.close)
            return opened

        target = connect("target", servers.target, timeout)
        reference = connect("reference", servers.reference, max(timeout, _TIMEOUT))
        target.info.protocol = reference.info.protocol = servers.protocol.value
        servers.report.endpoint, servers.report.reference = target.info, reference.info
        if servers.target.options.use_existing:
            _check_encoding(reference, target)
        yield SessionPair(reference, target)


@contextmanager
def own_schema(target: RawSession, server: Server) -> Iterator[None]:
    """Put the generated tables in a schema of their own, apart from the user's objects."""
    name = f"pgregress_{os.urandom(4).hex()}"
    created = target.ask(BoundStatement(f"CREATE SCHEMA {name}"))
    if not created.succeeded:
        cause = f"cannot create a schema to work in: {first_line(created.error)}"
        raise harness_error(cause, "allow the role to create one, or leave out --use-existing")
    target.schema = name
    try:
        yield
    finally:
        target.close()  # The session may be in the middle of a statement.
        dropped = False
        with suppress(HarnessError):
            dropped = target.ask(BoundStatement(f"DROP SCHEMA IF EXISTS {name} CASCADE")).succeeded
        if not dropped:
            server.warn(Problem(f"the schema {name} is left over", f"DROP SCHEMA {name} CASCADE"))


def _check_encoding(reference: RawSession, target: RawSession) -> None:
    """Raise if the encodings differ. A query confirms it, as some engines misreport theirs."""
    wanted, found = (each.connection.parameter("server_encoding") for each in (reference, target))
    if found and found != wanted and reference.ask(_MULTIBYTE).rows != target.ask(_MULTIBYTE).rows:
        cause = f"the target's database is in {found} and the reference's in {wanted}"
        raise harness_error(cause, f"add --encoding {found}")
