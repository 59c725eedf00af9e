"""What the describe commands need of the session that runs them."""

from collections.abc import Mapping
from typing import Protocol

from pgregress.psql.table import Table
from pgregress.psql.versions import Behaviour


class DescribeError(Exception):
    """The command failed. The session reports `message`, if any, as an error of psql's own."""

    def __init__(self, message: bytes = b"") -> None:
        super().__init__(message)
        self.message = message


class UnknownCommandError(Exception):
    """The name is no describe command in this version of psql."""


class Arguments(Protocol):
    """The rest of a command's line. What a command leaves unread is the session's to report."""

    def pattern(self) -> bytes | None:
        """The next argument, with its double quotes kept and trailing semicolons dropped."""

    def whole_line(self) -> bytes:
        """All that is left, as typed."""


class Host(Protocol):
    @property
    def behaviour(self) -> Behaviour: ...

    @property
    def server_version(self) -> int:
        """As libpq gives it: 180003."""

    @property
    def database(self) -> bytes: ...

    @property
    def client_encoding(self) -> str:
        """PostgreSQL's name for it: UTF8, SJIS..."""

    def is_on(self, variable: str) -> bool:
        """A boolean variable: QUIET, HIDE_TABLEAM or HIDE_TOAST_COMPRESSION."""

    def query(self, sql: bytes, *, brief: bool = False) -> Table:
        """Runs one catalog query, and raises DescribeError with the server's error if it fails.

        A `brief` error is the severity, a colon, two spaces and the primary message.
        """

    def print_table(self, table: Table, settings: Mapping[str, str]) -> None:
        """Prints to the query output, with these \\pset settings in force for this table alone."""

    def write(self, text: bytes) -> None:
        """Writes to the query output."""

    def error(self, message: bytes) -> None:
        """Reports an error of psql's own without failing the command. Adds the newline."""
