"""This module holds the text being scanned: one line, and the variables expanded within it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

VARIABLE_NAME = rb"[\w\x80-\xff]++"
# This matches :name, :'name', :"name" or :{?name}. The number of the group tells which.
VARIABLE = re.compile(rb""":(?:(%b)|'(%b)'|"(%b)"|\{\?(%b)\})""" % ((VARIABLE_NAME,) * 4))
PLAIN, LITERAL, IDENTIFIER, EXISTS = 1, 2, 3, 4

# In these encodings a character's later bytes may look like a quote or a backslash.
_PAIR = re.compile(rb"[\x80-\xff].", re.DOTALL)
_SHIFT_JIS_PAIR = re.compile(rb"[\x80-\xa0\xe0-\xff].", re.DOTALL)
_UNSAFE_PAIRS = {
    **dict.fromkeys(("BIG5", "GBK", "UHC", "GB18030", "JOHAB"), _PAIR),
    **dict.fromkeys(("SJIS", "SHIFT_JIS_2004"), _SHIFT_JIS_PAIR),
}


def masked(text: bytes, encoding: str) -> bytes:
    """Return `text`, at the same length, with no ASCII byte left inside a multibyte character."""
    pairs = _UNSAFE_PAIRS.get(encoding)
    return pairs.sub(b"\xff\xff", text) if pairs else text


class Expander:
    """An Expander gives the lexer what only a session knows. These defaults have no variables."""

    def expand(self, name: bytes, form: int) -> bytes | None:
        """Return the variable's text in that form, or None to leave the reference as it is."""
        return None

    def expand_for_shell(self, name: bytes) -> bytes | None:
        return None

    def run_backticks(self, command: bytes) -> bytes:
        return command

    def recursion_skipped(self, name: bytes) -> None:
        """Note that the variable's value refers to the variable itself."""

    def quote_unterminated(self) -> None:
        """Note that a backslash command's line ended inside quotes."""


class Muted(Expander):
    """This Expander is for text that is only passed over: it has no variables and runs nothing."""

    def __init__(self, session: Expander) -> None:
        self._session = session

    def expand(self, name: bytes, form: int) -> bytes | None:
        return b"FALSE" if form == EXISTS else None

    def quote_unterminated(self) -> None:
        self._session.quote_unterminated()


class Source:
    """A Source matches patterns against `text`, which is masked, and returns bytes from `raw`."""

    def __init__(self, expander: Expander) -> None:
        self.expander = expander
        self.encoding = "UTF8"
        self.vertical_tab_is_space = True
        self.raw = self.text = b""
        self.position = 0
        self._outer: list[tuple[bytes, bytes, bytes, int]] = []

    def load(self, raw: bytes) -> None:
        self.raw = raw
        self.text = masked(raw, self.encoding) if self.encoding in _UNSAFE_PAIRS else raw
        if not self.vertical_tab_is_space:
            self.text = self.text.replace(b"\v", b"\x01")  # Any byte with no meaning will do.
        self.position = 0

    def drop_line(self) -> None:
        self._outer.clear()
        self.position = len(self.text)

    def enter(self, name: bytes, value: bytes) -> None:
        """Scan a variable's value before the rest of the line."""
        self._outer.append((name, self.raw, self.text, self.position))
        self.load(value)

    def is_inside(self, name: bytes) -> bool:
        return any(outer[0] == name for outer in self._outer)

    def has_more(self) -> bool:
        """Step out of the values that are used up, and return whether any of the line is left."""
        while self.position >= len(self.text):
            if not self._outer:
                return False
            _, self.raw, self.text, self.position = self._outer.pop()
        return True

    def peek(self) -> bytes:
        """Return the next byte, or nothing at the end of the line."""
        return self.text[self.position : self.position + 1] if self.has_more() else b""

    def take(self, pattern: re.Pattern[bytes]) -> bytes:
        """Read what `pattern` matches here. A match stops at the end of a variable's value."""
        match = pattern.match(self.text, self.position) if self.has_more() else None
        return self.take_to(match.end()) if match else b""

    def take_run(self, pattern: re.Pattern[bytes]) -> bytes:
        """Read as `take` does, but go on past the end of a variable's value."""
        return b"".join(iter(lambda: self.take(pattern), b""))

    def take_to(self, end: int) -> bytes:
        start, self.position = self.position, end
        return self.raw[start:end]

    def take_variable(self) -> tuple[bytes, bytes, int]:
        """Read from a colon. Return the text, the variable's name, and its form or else 0."""
        match = VARIABLE.match(self.text, self.position)
        if not match or not match.lastindex:
            return self.take_to(self.position + 1), b"", 0
        start, end = match.span(match.lastindex)
        return self.take_to(match.end()), self.raw[start:end], match.lastindex

    @contextmanager
    def unexpanded(self) -> Iterator[None]:
        """Leave variables and backticks unexpanded within the block."""
        expander, self.expander = self.expander, Muted(self.expander)
        try:
            yield
        finally:
            self.expander = expander
