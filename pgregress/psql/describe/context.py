"""This module gives a describe command its arguments, the server's catalogs and the output."""

import re
from collections.abc import Mapping, Sequence
from typing import Protocol

from pgregress.psql.describe.sql import qualified
from pgregress.psql.table import Table
from pgregress.psql.versions import Behaviour
from pgregress.script.source import masked

TRUE = b"t"


class DescribeError(Exception):
    """A DescribeError fails the command. The session prints `message`, if any, as psql's error."""

    def __init__(self, message: bytes = b"") -> None:
        super().__init__(message)
        self.message = message


class UnknownCommandError(Exception):
    """An UnknownCommandError says that this version of psql has no such describe command."""


class Host(Protocol):
    """A Host is the psql session in which a describe command runs."""

    behaviour: Behaviour
    server_version: int  # as libpq gives it, such as 180003
    database: bytes
    client_encoding: str  # PostgreSQL's name for it, such as UTF8 or SJIS

    def is_on(self, variable: str) -> bool:
        """Return the value of QUIET, HIDE_TABLEAM or HIDE_TOAST_COMPRESSION."""

    def query(self, sql: bytes, *, brief: bool = False) -> Table:
        """Run one catalog query. If it fails, raise DescribeError with the server's error.

        A `brief` error is the severity, a colon, two spaces and the primary message.
        """

    def print_table(self, table: Table, settings: Mapping[str, str]) -> None:
        """Print a table to the query output, with these \\pset settings for this table only."""

    def write(self, text: bytes) -> None:
        """Write to the query output."""

    def error(self, message: bytes) -> None:
        """Print one of psql's own errors, with a newline, without failing the command."""


class DescribeRequest:
    """A DescribeRequest is one describe command as typed. It runs queries and prints tables."""

    def __init__(self, host: Host, flags: str, patterns: Sequence[bytes]) -> None:
        self.host = host
        self.behaviour = host.behaviour
        self.psql = host.behaviour.version.major  # psql's major version
        self.server = host.server_version // 10_000  # the server's major version
        self.flags = flags  # the letters and signs after the command's name
        self.patterns = patterns
        self.verbose = "+" in flags

    def table(self, sql: str, title: bytes, headers: Sequence[str], counted: bool = True) -> Table:
        """Return a query's result as a table, which ends with its row count if `counted`."""
        table = self._query(sql)
        table.title = title
        table.headers = [header.encode() for header in headers]
        table.footers = None if counted else ()
        return table

    def rows(self, sql: str, *, brief: bool = False) -> list[Sequence[bytes]]:
        """Return a query's rows, with empty text for NULL."""
        return [[cell or b"" for cell in row] for row in self._query(sql, brief).rows]

    def _query(self, sql: str, brief: bool = False) -> Table:
        text = qualified(sql, self.server).encode("ascii", "surrogateescape")
        return self.host.query(text, brief=brief)

    def literal(self, text: bytes) -> str:
        """Return `text` as an SQL constant that does not depend on standard_conforming_strings."""
        encoding = self.host.client_encoding
        if encoding == "UTF8":
            # psql replaces invalid bytes with 0xC0 0x20, and the server's error quotes those two.
            marked = re.sub("[\udc80-\udcff]", "\udcc0 ", text.decode("utf-8", "surrogateescape"))
            text = marked.encode("utf-8", "surrogateescape")
        signs = zip(text, masked(text, encoding), strict=True)
        doubled = b"".join(bytes([byte] * (2 if sign in b"'\\" else 1)) for byte, sign in signs)
        prefix = "E" if b"\\" in text else ""
        return f"{prefix}'{doubled.decode('ascii', 'surrogateescape')}'"

    def show(self, table: Table, **settings: str) -> None:
        if self.behaviour.has_expanded_suffix and "x" in self.flags:
            settings.setdefault("expanded", "on")
        if not self.behaviour.listings_show_null_string:
            settings["null"] = ""
        self.host.print_table(table, settings)

    def none_found(self, singular: str, plural: str) -> bytes:
        if self.patterns:
            return b'Did not find any %b named "%b".' % (singular.encode(), self.patterns[0])
        return b"Did not find any %b." % plural.encode()

    def objects(self, sql: str, singular: str) -> list[Sequence[bytes]]:
        """Return a row for each object to describe. Fail the command if there is none."""
        rows = self.rows(sql)
        if not rows:
            quiet = self.host.is_on("QUIET")
            raise DescribeError(b"" if quiet else self.none_found(singular, f"{singular}s"))
        return rows
