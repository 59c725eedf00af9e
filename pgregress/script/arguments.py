"""This module reads the name and the arguments of a backslash command."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pgregress.script.source import LITERAL, PLAIN, Source, masked

_SPACE = re.compile(rb"\s+")
_NAME = re.compile(rb"[^\s\\]+")
_REST = re.compile(rb".+", re.DOTALL)
_SEPARATOR = re.compile(rb"\\\\")
_BARE = re.compile(rb"""[^\s\\'"`:]+""")
_IN_SINGLE_QUOTES = re.compile(rb"[^'\\]+")
_IN_DOUBLE_QUOTES = re.compile(rb'[^"]+')
_IN_BACKTICKS = re.compile(rb"[^`:]+")
_ESCAPE = re.compile(rb"''|\\(?:[0-7]{1,3}|x[0-9A-Fa-f]{1,2}|.)?")
_ESCAPED = {b"": b"\\", b"n": b"\n", b"t": b"\t", b"b": b"\b", b"r": b"\r", b"f": b"\f"}
_IDENTIFIER_PART = re.compile(rb'"((?>[^"]|"")*+)"?|[^"]+')

_WHOLE_LINE = re.compile(r"!|(?i:copy)|e[fv]|s[fv]\+?|h|help|unrestrict")
_MAY_PIPE = frozenset({"g", "gx", "o", "out", "w", "write"})


class Argument(NamedTuple):
    text: bytes
    quoted: bool  # Some of the text came from quotes, backticks or a variable.


class _UnterminatedError(Exception):
    pass


class Arguments:
    """Arguments are read on demand, because each command decides how its line is parsed."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.typed_name = source.take_run(_NAME)
        self.name = self.typed_name.decode("latin-1")

    def __iter__(self) -> Iterator[bytes]:
        return iter(self.next, None)

    def next(self) -> bytes | None:
        argument = self.read()
        return argument.text if argument else None

    def pattern(self) -> bytes | None:
        """Return the next argument, without the semicolons that users type out of habit."""
        argument = self.read(semicolons=False)
        return argument.text if argument else None

    def file_or_pipe(self, semicolons: bool = True) -> bytes | None:
        """Return the next argument, or the rest of the line if that is a `|command`."""
        self._source.take_run(_SPACE)
        if self._source.peek() == b"|":
            return self.whole_line()
        return self.next() if semicolons else self.pattern()

    def whole_line(self) -> bytes:
        self._source.take_run(_SPACE)
        return self._source.take_run(_REST)

    def skip(self) -> None:
        """Pass over the arguments of a command that is not to be run."""
        if _WHOLE_LINE.fullmatch(self.name):
            self.whole_line()
        with self._source.unexpanded():
            read = self.file_or_pipe if self.name in _MAY_PIPE else self.next
            while read() is not None:
                pass

    def unread(self) -> Iterator[bytes]:
        """Yield the arguments that the command has not read, with no variable expanded."""
        with self._source.unexpanded():
            yield from self

    def finish(self) -> None:
        """Pass over the `\\\\` that may end the command."""
        self._source.take(_SEPARATOR)

    def read(self, semicolons: bool = True) -> Argument | None:
        source = self._source
        source.take_run(_SPACE)
        quoted = False
        text = tail = b""  # `tail` is the unquoted text after the last quoted part.
        try:
            while (first := source.peek()) and first != b"\\" and not first.isspace():
                if first in b"'\"`:":
                    part, part_quoted = self._special_part(first)
                else:
                    part, part_quoted = source.take(_BARE), False
                if part_quoted:
                    text, tail, quoted = text + tail + part, b"", True
                else:
                    tail += part
        except _UnterminatedError:
            source.expander.quote_unterminated()
            return None
        text += tail if semicolons else tail.rstrip(b";")
        return Argument(text.partition(b"\0")[0], quoted) if text or quoted else None

    def _special_part(self, first: bytes) -> tuple[bytes, bool]:
        source = self._source
        if first == b":":
            typed, name, form = source.take_variable()
            value = source.expander.expand(name, form) if form else None
            return typed if value is None else value, bool(form)
        source.position += 1
        if first == b"'":
            return self._single_quoted(), True
        if first == b"`":
            return source.expander.run_backticks(self._shell_command()), True
        inside = source.take_run(_IN_DOUBLE_QUOTES)
        self._close_quote()
        return b'"' + inside + b'"', True

    def _single_quoted(self) -> bytes:
        parts = [self._source.take_run(_IN_SINGLE_QUOTES)]
        while escape := self._source.take(_ESCAPE):
            parts += _unescaped(escape[1:]), self._source.take_run(_IN_SINGLE_QUOTES)
        self._close_quote()
        return b"".join(parts)

    def _shell_command(self) -> bytes:
        source = self._source
        parts = [source.take_run(_IN_BACKTICKS)]
        while source.peek() == b":":
            typed, name, form = source.take_variable()
            value = None
            if form == PLAIN:
                value = source.expander.expand(name, form)
            elif form == LITERAL:
                value = source.expander.expand_for_shell(name)
            parts += typed if value is None else value, source.take_run(_IN_BACKTICKS)
        self._close_quote()
        return b"".join(parts)

    def _close_quote(self) -> None:
        if not self._source.peek():
            raise _UnterminatedError
        self._source.position += 1


def _unescaped(code: bytes) -> bytes:
    if code and code[0] in b"01234567":
        return bytes([int(code, 8) & 0xFF])
    if len(code) > 1:
        return bytes([int(code[1:], 16)])
    return _ESCAPED.get(code, code)


def unquoted_identifier(text: bytes, encoding: str = "UTF8", fold: bool = False) -> bytes:
    """Return `text` without its double quotes. `fold` puts the unquoted parts in lower case."""
    parts = []
    for match in _IDENTIFIER_PART.finditer(masked(text, encoding)):
        part = text[slice(*match.span(match.lastindex or 0))].replace(b'""', b'"')
        parts.append(part.lower() if fold and not match.lastindex else part)
    return b"".join(parts)
