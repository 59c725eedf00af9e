"""This module gives a describe command its arguments, the server's catalogs and the output."""

import re
from collections.abc import Sequence
from copy import copy

from pgregress.psql.describe.sql import qualified
from pgregress.psql.errors import CommandError, unsupported
from pgregress.psql.formats import pset, render
from pgregress.psql.formats.table import Table
from pgregress.psql.presenter import table_of
from pgregress.psql.session import Session
from pgregress.script.source import masked
from pgregress.wire.errors import QueryError

TRUE = b"t"


class DescribeRequest:
    """A DescribeRequest is one describe command as typed. It runs queries and prints tables."""

    def __init__(self, session: Session, flags: str, patterns: Sequence[bytes]) -> None:
        self.session = session
        self.variables = session.variables
        self.behaviour = session.behaviour
        self.psql = session.behaviour.version.major  # psql's major version
        self.server = session.connection.pg.server_version // 10_000  # the server's major version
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
        """Run a catalog query. If it fails, `brief` prints only the error's primary message."""
        session = self.session
        if self.variables.echo_hidden != "off":
            raise unsupported("ECHO_HIDDEN, as its catalog queries are not psql's")
        text = qualified(sql, self.server).encode("ascii", "surrogateescape")
        try:
            return table_of(session.try_query(text))
        except QueryError as error:
            if not (brief and error.result):
                session.last_error = error.result or session.last_error
                raise
            session.recorder.error(error.result.sqlstate, error.text)
            raise CommandError(b"ERROR:  %b" % (error.result.message or b"")) from None

    def literal(self, text: bytes) -> str:
        """Return `text` as an SQL constant that does not depend on standard_conforming_strings."""
        encoding = self.session.settings.encoding
        if encoding == "UTF8":
            # psql replaces invalid bytes with 0xC0 0x20, and the server's error quotes those two.
            marked = re.sub("[\udc80-\udcff]", "\udcc0 ", text.decode("utf-8", "surrogateescape"))
            text = marked.encode("utf-8", "surrogateescape")
        signs = zip(text, masked(text, encoding), strict=True)
        doubled = b"".join(bytes([byte] * (2 if sign in b"'\\" else 1)) for byte, sign in signs)
        prefix = "E" if b"\\" in text else ""
        return f"{prefix}'{doubled.decode('ascii', 'surrogateescape')}'"

    def show(self, table: Table, **options: str) -> None:
        """Print a table to the query output, with these \\pset options for this table only."""
        if self.behaviour.has_expanded_suffix and "x" in self.flags:
            options.setdefault("expanded", "on")
        if not self.behaviour.listings_show_null_string:
            options["null"] = ""
        settings = copy(self.session.settings)
        for name, value in options.items():
            pset.change(settings, name.encode(), value.encode())
        self.session.output.write(render(table, settings))

    def none_found(self, singular: str, plural: str) -> bytes:
        if self.patterns:
            return b'Did not find any %b named "%b".' % (singular.encode(), self.patterns[0])
        return b"Did not find any %b." % plural.encode()

    def objects(self, sql: str, singular: str) -> list[Sequence[bytes]]:
        """Return a row for each object to describe. Fail the command if there is none."""
        rows = self.rows(sql)
        if not rows:
            message = self.none_found(singular, f"{singular}s")
            raise CommandError(b"" if self.variables.quiet else message)
        return rows
