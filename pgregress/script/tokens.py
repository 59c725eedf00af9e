"""This module splits SQL into tokens, for code that needs a statement's outline but no parse."""

import re
from collections.abc import Iterator
from enum import StrEnum
from itertools import groupby, islice
from typing import NamedTuple

from pgregress.script.lexer import DOLLAR_TAG, WORD


class TokenType(StrEnum):
    WORD = "word"
    NAME = "name"  # This is a quoted identifier.
    STRING = "string"
    NUMBER = "number"
    PUNCTUATION = "punctuation"  # This is an operator, `::`, $1 and the like, or any other byte.


class Token(NamedTuple):
    kind: TokenType
    text: bytes
    start: int
    depth: int  # This counts open parentheses. A parenthesis has the depth of what surrounds it.

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def word(self) -> bytes:
        """Return an unquoted word in lower case, and nothing for any other token."""
        return self.text.lower() if self.kind is TokenType.WORD else b""

    @property
    def identifier(self) -> bytes | None:
        """Return the name that a word or a quoted identifier stands for."""
        if self.kind is TokenType.NAME:
            return self.text.partition(b'"')[2].removesuffix(b'"').replace(b'""', b'"')
        return self.word or None

    @property
    def string(self) -> bytes | None:
        """Return the text that a plain or an escape string stands for."""
        prefix, quote, rest = self.text.partition(b"'")
        if self.kind is not TokenType.STRING or not quote or prefix not in (b"", b"e", b"E"):
            return None
        text = rest[:-1].replace(b"''", b"'")
        return unescaped(text) if prefix else text


_TOKEN = re.compile(
    rb"""(?>\s++|--[^\n\r]*+)*+(?:
      (?P<comment>/\*)
    | (?P<string>[eE]'(?>[^'\\]++|''|\\.)*+'?|(?:[bBxXnN]|[uU]&)?'(?>[^']++|'')*+'?
        |(?P<tag>%b).*?(?:(?P=tag)|\Z))
    | (?P<name>(?:[uU]&)?"(?>[^"]++|"")*+"?)
    | (?P<word>%b)
    | (?P<number>(?:\d[\d_]*+(?:\.(?!\.)[\d_]*+)?|\.\d[\d_]*+)(?:[eE][-+]\d)?\w*+)
    | (?P<punctuation>::|\$\d++|(?>[+*<>=~!@\#%%^&|`?]|-(?!-)|/(?!\*))++|.)
    )"""
    % (DOLLAR_TAG, WORD),
    re.DOTALL | re.VERBOSE,
).match
_COMMENT_MARKS = re.compile(rb"/\*|\*/").finditer
_ESCAPE = re.compile(rb"\\(?:([0-7]{1,3})|x([0-9A-Fa-f]{1,2})|(.))", re.DOTALL)
_ESCAPED = {b"b": b"\b", b"f": b"\f", b"n": b"\n", b"r": b"\r", b"t": b"\t", b"v": b"\v"}
_KINDS = {kind.value: kind for kind in TokenType}


def tokens(sql: bytes) -> Iterator[Token]:
    """Yield the tokens, without comments. A quote that is never closed runs to the end."""
    position = depth = 0
    while match := _TOKEN(sql, position):
        group = match.lastgroup or ""
        start, position = match.span(group)
        if group == "comment":
            position = _comment_end(sql, start)
            continue
        text = sql[start:position]
        if text == b")" and depth:
            depth -= 1
        yield Token(_KINDS[group], text, start, depth)
        if text == b"(":
            depth += 1


def _comment_end(sql: bytes, start: int) -> int:
    depth = 0
    for mark in _COMMENT_MARKS(sql, start):
        depth += 1 if mark[0] == b"/*" else -1
        if not depth:
            return mark.end()
    return len(sql)


def statements(sql: bytes) -> Iterator[list[Token]]:
    """Yield the tokens of each statement in a query that may hold several."""
    for is_separator, group in groupby(tokens(sql), lambda t: t.text == b";" and not t.depth):
        if not is_separator:
            yield list(group)


def leading_words(sql: bytes, count: int) -> list[bytes]:
    """Return the first `count` tokens as `Token.word` gives them, padded with empty ones."""
    words = [token.word for token in islice(tokens(sql), count)]
    return words + [b""] * (count - len(words))


def count_copies_from_stdin(sql: bytes) -> int:
    """Return how many of the statements in `sql` look as if inline data follows them."""
    count = 0
    for statement in statements(sql):
        # psql looks at only the first eight words.
        words = [token.word for token in statement if token.word and not token.depth][:8]
        if words[:1] == [b"copy"] and b"from" in words[:-1]:
            count += words[words.index(b"from") + 1] in (b"stdin", b"stdout")
    return count


def unescaped(field: bytes) -> bytes:
    """Return `field` with its backslash escapes resolved, as in an E'' string or COPY data."""

    def byte(match: re.Match[bytes]) -> bytes:
        if match[3]:
            return _ESCAPED.get(match[3], match[3])
        return bytes([int(match[1], 8) & 0xFF if match[1] else int(match[2], 16)])

    return _ESCAPE.sub(byte, field)
