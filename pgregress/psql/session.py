"""This module holds the state of one psql process, and its connection to the server."""

import os
import time
from collections.abc import Mapping
from contextlib import suppress

from pgregress.model.text import shown
from pgregress.model.transcript import Fault
from pgregress.psql.client import ClientOptions, Supervisor
from pgregress.psql.console import Console, Input, Recorder, Sink
from pgregress.psql.errors import EXIT_BAD_CONNECTION, CommandError, Exit, WriteError, overdue
from pgregress.psql.formats.settings import PrintSettings
from pgregress.psql.request import PLAIN, Pipeline
from pgregress.psql.system import System
from pgregress.psql.variables import Variables
from pgregress.psql.versions import Behaviour, has
from pgregress.wire.connection import Connection, connect
from pgregress.wire.errors import ConnectError, ConnectionLost, QueryError, Unresponsive
from pgregress.wire.result import Result

_RETRY_SECONDS = 2.0
_BRIEF_CONNECT = 3.0
_RETRY_PAUSE = 0.05
_VERBOSITIES = ("terse", "default", "verbose", "sqlstate")  # libpq numbers them in this order.
_CONTEXTS = ("never", "errors", "always")


class Session:
    connection: Connection

    def __init__(self, script: bytes, options: ClientOptions, supervisor: Supervisor) -> None:
        self.options = options
        self.supervisor = supervisor
        self.behaviour = Behaviour(options.version)
        self.stdin = Input(script)
        self.console = Console(self.stdin, options.output_limit)
        self.output: Sink = self.console  # \o redirects query output by changing this.
        self.recorder = Recorder(supervisor.steps)
        self.variables = Variables(options.version)
        self.settings = PrintSettings(self.behaviour, options.env, null=options.null)
        if options.prints_bare:
            self.settings.format, self.settings.tuples_only = "unaligned", True
        self.system = System(options, supervisor, self.console, self.variables.note_shell_exit)
        self.request = PLAIN
        self.pipeline = Pipeline()
        self.last_error: Result | None = None
        self.restrict_key: bytes | None = None
        self.timing = False
        self.standard_strings = True
        self._reported_encoding: bytes | None = b""
        self.backend_pids: list[int] = []
        self.awaits_transaction_end = False  # If so, the supervisor is to be told of that end.
        self.conninfo = options.conninfo  # These keywords opened the current connection.

    def has(self, feature: str) -> bool:
        return has(self.options.version, feature)

    def say(self, message: bytes) -> None:
        """Print a message on the console, unless QUIET is on."""
        if not self.variables.quiet:
            self.console.write(message)

    def redirect(self, sink: Sink) -> None:
        previous, self.output = self.output, sink
        previous.close()

    def print_status(self, text: bytes) -> None:
        """Print a command tag to the query output, unless QUIET is on."""
        if not self.variables.quiet:
            with suppress(WriteError):  # psql ignores a failure to write a tag.
                html = self.settings.format == "html"
                self.output.write(b"<p>%b</p>\n" % text if html else text + b"\n")

    def set_variable(self, name: bytes, value: bytes | None) -> None:
        self.variables.set(name, value)
        if name in (b"VERBOSITY", b"SHOW_CONTEXT") and self.backend_pids:
            self._apply_error_style()

    def _apply_error_style(self) -> None:
        self.connection.set_error_style(
            _VERBOSITIES.index(self.variables.verbosity),
            _CONTEXTS.index(self.variables.show_context),
        )

    def start(self) -> None:
        for name, value in self.options.variables.items():
            self.set_variable(os.fsencode(name), os.fsencode(value))
        try:
            try:
                self.adopt(self.open(self.conninfo, self.options.one_connection))
            except ConnectError:
                self.supervisor.wait_for_turn()
                if not self.supervisor.recover():
                    raise
                self.adopt(self.open(self.conninfo, retry=True))
            self.supervisor.wait_for_turn()
        except ConnectError as error:
            self.console.log(b"psql: error: " + error.text)
            raise Exit(EXIT_BAD_CONNECTION) from None

    def open(
        self, conninfo: Mapping[str, str], retry: bool = False, timeout: float | None = None
    ) -> Connection:
        """Connect, or raise ConnectError. `retry` helps a server that has just lost a client."""
        give_up = time.monotonic() + _RETRY_SECONDS
        while True:
            try:
                return self._open_once({"fallback_application_name": "psql", **conninfo}, timeout)
            except ConnectError:
                if not retry or time.monotonic() > give_up:
                    raise
            time.sleep(_RETRY_PAUSE)

    def _open_once(self, conninfo: Mapping[str, str], timeout: float | None) -> Connection:
        # libpq itself prints warnings at start-up, so they never get a file's name as a prefix.
        connection = connect(
            conninfo, self.system.env, timeout or self.options.timeout, self.console.text.extend
        )
        connection.on_notice = None
        try:
            for sql in self.options.setup_sql:
                with suppress(QueryError):
                    connection.execute(sql)
        except ConnectionLost as error:
            connection.close()
            raise ConnectError(error.text) from None
        connection.on_notice, connection.timeout = self.console.log, self.options.timeout
        return connection

    def adopt(self, connection: Connection) -> None:
        """Close the current connection, and use this one from now on."""
        self.disconnect()
        self.connection = connection
        connection.eager = self.options.spare_core
        pg = connection.pg
        self.backend_pids.append(pg.backend_pid)
        self.variables.values |= {
            b"DBNAME": pg.db,
            b"USER": pg.user,
            b"HOST": pg.host,
            b"PORT": pg.port,
            b"SERVER_VERSION_NAME": pg.parameter_status(b"server_version") or b"0.0.0",
            b"SERVER_VERSION_NUM": b"%d" % pg.server_version,
        }
        self.pipeline = Pipeline()
        if self.has("startpipeline"):
            self.pipeline.publish(self.variables)
        self.follow_parameters()
        if (self.variables.verbosity, self.variables.show_context) != ("default", "errors"):
            self._apply_error_style()

    def follow_parameters(self) -> None:
        """Read the server's settings that the client depends on, which a query may have changed."""
        reported = self.connection.pg.parameter_status
        self.standard_strings = reported(b"standard_conforming_strings") == b"on"
        if (encoding := reported(b"client_encoding")) != self._reported_encoding:
            self._reported_encoding = encoding
            self.settings.encoding = self.connection.encoding
            self.variables.values[b"ENCODING"] = self.settings.encoding.encode()

    def disconnect(self) -> None:
        if self.backend_pids:
            self.connection.close()

    def survive(self, error: ConnectionLost) -> None:
        """Report a lost connection, and then open another or raise Exit."""
        if error.text:
            self.console.log(error.text)
            self.recorder.error(None, error.text)
        self.console.error(b"connection to server was lost")
        self.disconnect()
        if isinstance(error, Unresponsive):
            self.recorder.fault(Fault.TIMEOUT, f"{error}, so the connection was dropped")
            # An engine that hangs may still accept a connection, and then say nothing.
            if self.reconnect(min(self.options.timeout or _BRIEF_CONNECT, _BRIEF_CONNECT)):
                return
        else:
            step = self.recorder.step
            first_line = shown(step.error if step else b"").partition("\n")[0]
            self.recorder.fault(Fault.LOST, first_line or "the connection was lost")
        if not (self.supervisor.recover() and self.reconnect()):
            raise Exit(EXIT_BAD_CONNECTION)

    def reconnect(self, timeout: float | None = None) -> bool:
        try:
            self.adopt(self.open(self.conninfo, retry=True, timeout=timeout))
        except ConnectError:
            return False
        return True

    def query(self, sql: bytes, *parameters: bytes) -> Result:
        """Run a query of the client's own. If it fails, print the error and raise CommandError."""
        try:
            return self.try_query(sql, *parameters)
        except QueryError as error:
            self.report(error)
            raise CommandError from None

    def try_query(self, sql: bytes, *parameters: bytes) -> Result:
        """Run a query of the client's own. If it fails, raise QueryError and print nothing."""
        self.connection.allowance = self.console.room
        try:
            return self.connection.execute(sql, parameters)
        finally:
            self.note_expiry()

    def report(self, error: QueryError) -> None:
        if error.text:
            self.console.log(error.text)
            self.recorder.error(error.sqlstate.encode(), error.text)

    def note_expiry(self) -> None:
        """Record a timeout if the last query passed its deadline."""
        if self.connection.expired:
            self.recorder.fault(Fault.TIMEOUT, overdue(self.options.timeout).detail)
