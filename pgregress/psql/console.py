"""psql's stdout and stderr, which are one file."""

from typing import Protocol

from pgregress.psql.errors import OutputFull
from pgregress.psql.input import Input


class Sink(Protocol):
    """Somewhere that query output can go."""

    def write(self, text: bytes) -> None: ...

    def close(self) -> None: ...


class Console:
    __slots__ = ("input", "limit", "text")

    def __init__(self, script: Input, limit: int) -> None:
        self.text = bytearray()
        self.input = script  # the file being read, which messages name
        self.limit = limit

    @property
    def room(self) -> int:
        return self.limit - len(self.text)

    def write(self, text: bytes) -> None:
        if len(self.text) + len(text) > self.limit:
            raise OutputFull
        self.text += text

    def close(self) -> None:
        pass

    def log(self, message: bytes, level: bytes = b"") -> None:
        """A message of the server's or of psql's. Only a named file gets a prefix."""
        if self.input.name is not None:
            message = b"psql:%b:%d: %b%b" % (self.input.name, self.input.position, level, message)
        self.text += message if message.endswith(b"\n") else message + b"\n"

    def error(self, message: bytes) -> None:
        self.log(message, b"error: ")

    def warning(self, message: bytes) -> None:
        self.log(message, b"warning: ")
