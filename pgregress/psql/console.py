"""This module holds the script that is read, the output, and the record that ties them."""

from time import perf_counter
from typing import Protocol

from pgregress.model.transcript import Fault, Step
from pgregress.psql.errors import OutputFull

_TERMINATORS = (b"\\.", b"\\.\r")


class Input:
    """An Input is a script file, and how far it has been read."""

    def __init__(self, script: bytes, name: bytes | None = None) -> None:
        self.name = name  # It is None for psql's standard input.
        self.lines = script.split(b"\n")
        self._final_newline = not self.lines[-1]
        if self._final_newline:
            self.lines.pop()
        self.position = 0  # This many lines have been read.

    def rejoined(self, line: bytes) -> bytes:
        """Return the line as psql sees it: a zero byte hides the rest, and the newline too."""
        while 0 in line:
            line = line.partition(b"\0")[0]
            if self.position < len(self.lines):
                line += self.lines[self.position]
                self.position += 1
        return line

    def take_copy_data(self) -> tuple[bytes, bytes]:
        """Read and return the lines before the next `\\.`, and that line if there is one."""
        lines, start = self.lines, self.position
        end = next((n for n in range(start, len(lines)) if lines[n] in _TERMINATORS), None)
        if end is None or (end == len(lines) - 1 and not self._final_newline):
            return self.take_rest(), b""
        self.position = end + 1
        return b"\n".join([*lines[start:end], b""]), lines[end] + b"\n"

    def take_rest(self) -> bytes:
        rest = self.lines[self.position :]
        self.position = len(self.lines)
        return b"\n".join([*rest, b""] if self._final_newline else rest)


class Sink(Protocol):
    """A Sink is a place where query output can go: the console, a file or a pipe."""

    def write(self, text: bytes) -> None: ...

    def close(self) -> None: ...


class Console:
    """A Console collects what psql would write to its standard output and error."""

    def __init__(self, script: Input, limit: int) -> None:
        self.text = bytearray()
        self.input = script  # This is the file being read. Messages give its name and line.
        self.limit = limit
        self.messages: list[tuple[int, int]] = []  # These are their byte ranges in `text`.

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
        """Print a message of the server's or psql's. In an included file it gets a prefix."""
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


class Recorder:
    """A Recorder notes what each line of the script ran, and where that line's output ends."""

    def __init__(self, steps: list[Step]) -> None:
        self.steps = steps
        self.line_ends: list[int] = []
        self.null_texts: set[bytes] = set()
        self.step: Step | None = None  # The current line has a step once it has run something.
        self._started = 0.0

    def begin(self, first_line: int, line: int) -> None:
        """Note that `line` is about to run a statement or command that began on `first_line`."""
        if self.step is None:
            self.step = Step(first_line, line)
            self.steps.append(self.step)
            self._started = perf_counter()
        elif first_line < self.step.line:
            self.step.line = first_line

    def end_line(self, lines_read: int, output_length: int) -> None:
        if self.step:
            self.step.seconds = perf_counter() - self._started
            self.step = None
        self.line_ends += [output_length] * (lines_read - len(self.line_ends))

    def error(self, sqlstate: bytes | None, text: bytes) -> None:
        if self.step and self.step.sqlstate is None:
            self.step.sqlstate = (sqlstate or b"").decode("ascii", "replace")
            self.step.error = text

    def fault(self, fault: Fault, detail: str) -> None:
        if self.step and (self.step.fault is None or fault is Fault.INTERRUPTED):
            self.step.fault, self.step.detail = fault, detail
