"""This module has pgregress's own connections, which tests never see."""

import re
import time
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from pgregress.model.text import shown
from pgregress.wire.errors import ConnectError, ConnectionLost, NeverReady, QueryError, Unresponsive

if TYPE_CHECKING:
    from pgregress.wire.connection import Connection

Rows = list[tuple[str | None, ...]]

TIMEOUT = 10.0  # This many seconds are allowed to connect, or to look something up.
LONG_TIMEOUT = 600.0  # This is for slow statements, such as CREATE DATABASE.

_LONGEST_ANSWER = 64 << 20
# An engine that takes one connection answers like this just after its last client has left.
_STILL_BUSY = rb"(?i)closed the connection|reset by peer|too many|invalid response|error response"
_FREE_CONNECTIONS = """
SELECT least(
    pg_catalog.current_setting('max_connections')::int + 1
        - pg_catalog.current_setting('superuser_reserved_connections')::int
        - (SELECT sum(numbackends) FROM pg_catalog.pg_stat_database),
    (SELECT rolconnlimit FROM pg_catalog.pg_roles
     WHERE rolname = session_user AND rolconnlimit > 0 AND NOT rolsuper))
"""


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    """Quote a string so that it means the same whatever standard_conforming_strings is."""
    quoted = "'" + text.replace("'", "''") + "'"
    return "E" + quoted.replace("\\", "\\\\") if "\\" in text else quoted


@dataclass(slots=True)
class Admin(AbstractContextManager["Admin"]):
    """An Admin connects on first use. It reconnects, as some endpoints hang up after an error."""

    conninfo: Mapping[str, str] = field(repr=False)
    env: Mapping[str, str] = field(repr=False)
    timeout: float = TIMEOUT
    _connection: "Connection | None" = None

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def into(self, dbname: str) -> "Admin":
        return Admin({**self.conninfo, "dbname": dbname}, self.env, self.timeout)

    def connect(self) -> "Connection":
        if not (self._connection and self._connection.alive):
            self.close()
            self._connection = self._open()
        return self._connection

    def _open(self) -> "Connection":
        # This import is late, so that a private server starts while psycopg loads.
        from pgregress.wire.connection import connect

        for pause in (0.05, 0.25):
            try:
                return connect(self.conninfo, self.env, self.timeout)
            except ConnectError as error:
                if not re.search(_STILL_BUSY, error.text):
                    raise
            time.sleep(pause)
        return connect(self.conninfo, self.env, self.timeout)

    def query(
        self, sql: str, timeout: float | None = None, allowance: int = _LONGEST_ANSWER
    ) -> Rows:
        connection = self.connect()
        connection.timeout = timeout or self.timeout
        connection.allowance = allowance
        try:
            return connection.query(sql)
        except Unresponsive as error:
            step = " ".join(sql.split()[:4]).encode(errors="replace")
            raise Unresponsive(b"%b, at: %b ...\n" % (error.text.rstrip(), step)) from None

    def attempt(self, sql: str, timeout: float | None = None) -> Rows | None:
        """Return the rows, or None if the endpoint cannot run the statement."""
        try:
            return self.query(sql, timeout)
        except Unresponsive:
            if not self.answers():
                raise  # The whole endpoint is silent, so each further statement would wait too.
        except NeverReady:
            raise  # Every error of every test would cost a wait and a session.
        except (QueryError, ConnectionLost):
            pass
        return None

    def value(self, sql: str) -> str | None:
        rows = self.attempt(sql)
        return rows[0][0] if rows and rows[0] else None

    def answers(self) -> bool:
        """Return whether a new session gets any answer, even an error."""
        try:
            self.query("SELECT 1")
        except QueryError:
            pass
        except (ConnectError, ConnectionLost):
            return False
        finally:
            self.close()
        return True

    def free_connections(self) -> int | None:
        """Return how many connections this user may open, this one included, if that is known."""
        free = self.value(_FREE_CONNECTIONS)
        return int(free) if free and free.isdecimal() else None

    def address(self) -> str:
        pg = self.connect().pg
        return shown(pg.host + b":" + pg.port)

    def server_version(self) -> str:
        return self.connect().parameter("server_version") or ""

    def platform(self) -> str:
        """Return the platform triple that version() shows, such as x86_64-pc-linux-gnu."""
        triple = re.search(r" on ([\w.-]+),", self.value("SELECT version()") or "")
        return triple[1] if triple else ""
