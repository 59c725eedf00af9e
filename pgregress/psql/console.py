"""This module holds psql's standard streams: the script that it reads, and the one output file."""

from itertools import islice
from typing import Protocol

from pgregress.psql.errors import OutputFull

_TERMINATORS = (b"\\.", b"\\.\r")


class Input:
    __slots__ = ("_final_newline", "lines", "name", "position")

    def __init__(self, script: bytes, name: bytes | None = None) -> None:
        self.name = name  # None for psql's standard input
        self.lines = script.split(b"\n")
        self._final_newline = not self.lines[-1]
        if self._final_newline:
            self.lines.pop()
        self.position = 0  # the number of lines read

    def rejoined(self, line: bytes) -> bytes:
        """A zero byte hides the rest of its line from psql, newline included."""
        while 0 in line:
            line = line.partition(b"\0")[0]
            if self.position < len(self.lines):
                line += self.lines[self.position]
                self.position += 1
        return line

    def take_copy_data(self) -> tuple[bytes, bytes]:
        """The lines before the next `\\.`, and that line if there is one."""
        lines, start = self.lines, self.position
        end = next((n for n in range(start, len(lines)) if lines[n] in _TERMINATORS), None)
        if end is None or (end == len(lines) - 1 and not self._final_newline):
            return self.take_rest(), b""
        self.position = end + 1
        return b"\n".join([*lines[start:end], b""]), lines[end] + b"\n"

    def take_rest(self) -> bytes:
        rest = list(islice(self.lines, self.position, None))
        self.position = len(self.lines)
        return b"\n".join(rest + [b""] * self._final_newline)


class Sink(Protocol):
    """Somewhere that query output can go."""

    def write(self, text: bytes) -> None: ...

    def close(self) -> None: ...


class Console:
    __slots__ = ("input", "limit", "messages", "text")

    def __init__(self, script: Input, limit: int) -> None:
        self.text = bytearray()
        self.input = script  # the file being read, which messages name
        self.limit = limit
        self.messages: list[tuple[int, int]] = []  # The byte range of each in `text`.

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
        start = len(self.text)
        self.text += message if message.endswith(b"\n") else message + b"\n"
        self.messages.append((start, len(self.text)))

    def truncate(self, length: int) -> None:
        del self.text[length:]
        self.messages[:] = (span for span in self.messages if span[0] < length)

    def error(self, message: bytes) -> None:
        self.log(message, b"error: ")

    def warning(self, message: bytes) -> None:
        self.log(message, b"warning: ")
