"""This module defines what can go wrong on a connection. It does not import psycopg."""

from typing import TYPE_CHECKING

from pgregress.model.text import shown

if TYPE_CHECKING:
    from pgregress.wire.result import Result


class WireError(Exception):
    """A WireError has libpq's own wording in `text`, with its final newline."""

    def __init__(self, text: bytes) -> None:
        super().__init__(text)
        self.text = text

    def __str__(self) -> str:
        return shown(self.text).strip()


class ConnectError(WireError):
    """No session could be opened, or not in time."""

    def __init__(self, text: bytes, timed_out: bool = False) -> None:
        super().__init__(text)
        self.timed_out = timed_out


class QueryError(WireError):
    """The server refused a query. The connection is still good."""

    def __init__(self, text: bytes, result: "Result | None" = None) -> None:
        super().__init__(text)
        self.result = result  # It is None if libpq refused to send the query.
        self.sqlstate = shown(result.sqlstate or b"") if result else ""
        self.message = shown(result.message) if result and result.message else str(self)


class ConnectionLost(WireError):
    """The connection is closed, because it ended or the endpoint broke the protocol."""


class NeverReady(ConnectionLost):
    """We closed the connection, as the endpoint did not follow an error with ReadyForQuery."""


class Unresponsive(ConnectionLost):
    """We closed the connection, as a cancel did not end a statement that was past its deadline."""


class Flooded(Unresponsive):
    """We closed the connection, as the endpoint sent more than it was allowed to."""
