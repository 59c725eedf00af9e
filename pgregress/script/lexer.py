"""This module finds where psql ends a statement, and where a backslash command begins."""

import re
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from pgregress.script.arguments import Arguments
from pgregress.script.source import PLAIN, Expander, Source

WORD = rb"[A-Za-z_\x80-\xff][\w$\x80-\xff]*+"
DOLLAR_TAG = rb"\$(?:[A-Za-z_\x80-\xff][\w\x80-\xff]*+)?\$"
# Letters that follow a number belong to it, so `1e'` opens no escape string.
_MANTISSA = rb"(?:\d++(?:\.(?!\.)\d*+)?|\.\d++)"
_NUMBER = rb"%b[eE][-+](?!\d)|(?:\$\d++|%b(?:[eE][-+]\d++)?)(?:%b)?" % (_MANTISSA, _MANTISSA, WORD)

_STRING_PREFIX = rb"(?:[eEbBxXnN]|[uU]&)'|[uU]&\""
# This text means the same in every mode and changes no state. Most lines hold nothing else.
_INERT = (
    rb"""[^\w$\x80-\xff'";:\\()/.-]++|%b|'(?>[^'\\]++|'')*+'(?!\s*+(?:--|'))|"[^"]*+"|::|-(?!-)"""
    rb"|/(?!\*)|\.\.?" % _NUMBER
)
_INERT_OR_WORD = rb"%b(?!['&])|%b" % (WORD, _INERT)
_GROUP = rb"\((?>%b|\((?>%b)*+\))*+\)" % (_INERT_OR_WORD, _INERT_OR_WORD)
_PAST_WORDS = re.compile(rb"(?>%b|%b)*+" % (_INERT_OR_WORD, _GROUP)).match
_UP_TO_WORD = re.compile(rb"(?>%b)*+" % _INERT).match
# psql drops this before a statement. The group matches if no function or procedure begins there.
_BLANK = re.compile(
    rb"(?>\s++|--[^\n\r]*+)*+(?i:(?=(?!create)[a-z]{3}|create +(?:table|view|index) )())?"
).match
_TOKEN = re.compile(
    rb"(?P<quote>%b|['\"]|%b)|(?P<word>%b)|(?P<comment>/\*)|--[^\n\r]*+|::|."
    % (_STRING_PREFIX, DOLLAR_TAG, WORD),
    re.DOTALL,
).match
_COMMENT_MARK = re.compile(rb"/\*|\*/").search

# Each matches up to and including the closing quote.
_STANDARD_END = re.compile(rb"(?>[^']++|'')*+'")
_ESCAPE_END = re.compile(rb"(?>[^'\\]++|''|\\.)*+'", re.DOTALL)
_BITS_END = re.compile(rb"[^']*+'")
_NAME_END = re.compile(rb'[^"]*+"')
_CONTINUATION = re.compile(rb"(?>[ \t\f\v]|--[^\n\r]*+)*+[\n\r](?>\s|--[^\n\r]*+[\n\r])*+'").match

_ROUTINE_HEADS = frozenset(
    {b"create function", b"create procedure"}
    | {b"create or replace function", b"create or replace procedure"}
)
_UNFINISHED_HEADS = frozenset({b"create", b"create or", b"create or replace"})
_SEMICOLON, _BACKSLASH, _OPEN, _CLOSE, _COLON = b";\\():"


class Stop(Enum):
    SEMICOLON = 1  # `query` holds a whole statement.
    BACKSLASH = 2  # Arguments(lexer) is to read a command.
    END_OF_LINE = 3


class Lexer(Source):
    """A Lexer gathers lines into `query`. For each line, `feed` it and `scan` until END_OF_LINE."""

    def __init__(self, expander: Expander | None = None) -> None:
        super().__init__(expander or Expander())
        self.query = bytearray()
        self.standard_strings = True
        self._line_start = -1
        self.reset()

    def reset(self) -> None:
        """Forget the statement so far."""
        self.query.clear()
        self._closer: re.Pattern[bytes] | bytes | None = None  # This ends the open quote.
        self.open_comments = 0
        self.parentheses = 0
        self._blocks = 0  # This many BEGIN ... END blocks of a routine's body are open.
        # These are the first words, or None once they cannot be the start of a function or
        # procedure.
        self._head: bytes | None = b""

    @property
    def in_quote(self) -> bool:
        """Return whether a quote or a block comment is open, so that even an empty line counts."""
        return self._closer is not None or self.open_comments > 0

    def feed(self, line: bytes) -> None:
        """Take a line without its newline. The caller leaves out empty lines unless `in_quote`."""
        self.load(line)
        if self.query:
            self.query += b"\n"
            self._line_start = len(self.query)
        else:
            self._line_start = -1

    def take_query(self) -> bytes:
        query = bytes(self.query)
        self.query.clear()
        self._line_start = -1
        return query

    def scan(self) -> Stop:
        query = self.query
        while self.position < len(self.text) or (self._outer and self.has_more()):
            if self._closer is not None:
                self._scan_quoted(self._closer)
                continue
            if self.open_comments:
                self._scan_comment()
                continue
            text, start = self.text, self.position
            if not query:
                blank = _BLANK(text, start)
                assert blank
                start = blank.end()
                if blank.lastindex and self._head == b"" and not self.parentheses:
                    self._head = None
            skip = _PAST_WORDS if self._head is None or self.parentheses else _UP_TO_WORD
            self.position = end = skip(text, start).end()  # type: ignore[union-attr]
            query += self.raw[start:end]
            if end < len(text) and (stop := self._scan_token(text[end])):
                return stop
        return Stop.END_OF_LINE

    def _scan_token(self, first: int) -> Stop | None:
        if first == _SEMICOLON:
            self.query.append(first)
            self.position += 1
            if self.parentheses or self._blocks:
                return None
            self._head = b""
            return Stop.SEMICOLON
        if first == _BACKSLASH:
            return self._scan_backslash()
        if first == _COLON and not self.text.startswith(b"::", self.position):
            self._scan_variable()
            return None
        match = _TOKEN(self.text, self.position)
        assert match
        token = self.take_to(match.end())
        self.query += token
        if match.lastgroup == "word":
            if self._head is not None and not self.parentheses:
                self._follow_routine(self._head, token.lower())
        elif first == _OPEN:
            self.parentheses += 1
        elif first == _CLOSE:
            self.parentheses = max(self.parentheses - 1, 0)
        elif match.lastgroup == "quote":
            self._closer = self._closer_of(match[0])
        elif match.lastgroup == "comment":
            self.open_comments = 1
        return None

    def _scan_backslash(self) -> Stop | None:
        following = self.text[self.position + 1 : self.position + 2]
        if following in (b";", b":"):
            self.query += following
            self.position += 2
            if following == b";" and not (self.parentheses or self._blocks):
                self._head = b""
            return None
        self.position += 1
        if len(self.query) == self._line_start:
            del self.query[-1]  # A line that starts with a command adds no newline.
        self._line_start = -1
        return Stop.BACKSLASH

    def _scan_variable(self) -> None:
        typed, name, form = self.take_variable()
        value = self.expander.expand(name, form) if form else None
        if value is None:
            self.query += typed
        elif form != PLAIN:
            self.query += value
        elif self.is_inside(name):
            self.expander.recursion_skipped(name)
            self.query += typed
        else:
            self.enter(name, value)

    def _follow_routine(self, head: bytes, word: bytes) -> None:
        """Count the blocks in a routine's SQL body, where a semicolon ends no statement."""
        if head not in _ROUTINE_HEADS:
            head = head + b" " + word if head else word
            self._head = head if head in _UNFINISHED_HEADS or head in _ROUTINE_HEADS else None
        elif word == b"begin" or (word == b"case" and self._blocks):
            self._blocks += 1
        elif word == b"end" and self._blocks:
            self._blocks -= 1

    def _closer_of(self, opener: bytes) -> re.Pattern[bytes] | bytes:
        if opener.endswith(b"$"):
            return opener
        if opener.endswith(b'"'):
            return _NAME_END
        prefix = opener[:1].lower()
        if prefix in b"bx":
            return _BITS_END
        escapes = prefix == b"e" or (prefix != b"u" and not self.standard_strings)
        return _ESCAPE_END if escapes else _STANDARD_END

    def _scan_quoted(self, closer: re.Pattern[bytes] | bytes) -> None:
        text = self.text
        end = len(text)
        if isinstance(closer, bytes):
            if (found := text.find(closer, self.position)) >= 0:
                end, self._closer = found + len(closer), None
        elif match := closer.match(text, self.position):
            end = match.end()
            if closer is not _NAME_END and (continued := _CONTINUATION(text, end)):
                end = continued.end()
            else:
                self._closer = None
        self.query += self.take_to(end)

    def _scan_comment(self) -> None:
        mark = _COMMENT_MARK(self.text, self.position)
        if mark:
            self.open_comments += 1 if mark[0] == b"/*" else -1
        self.query += self.take_to(mark.end() if mark else len(self.text))


class Command(NamedTuple):
    name: str  # It has no backslash.
    rest: bytes  # These are its arguments, as typed.
    query: bytes  # This is the buffered statement, if the command sends it.


CONDITIONALS = frozenset({"if", "elif", "else", "endif"})
INCLUDES = frozenset({"i", "ir", "include", "include_relative"})
INTERACTIVE = frozenset(
    {"?", "copyright", "e", "edit", "ef", "ev", "h", "help", "password", "prompt", "s"}
)
SENDING_COMMANDS = frozenset(
    {"g", "gx", "gset", "gexec", "gdesc", "crosstabview", "watch"}
    | {"parse", "close_prepared", "sendpipeline"}
    | {"startpipeline", "syncpipeline", "endpipeline", "flush", "flushrequest", "getresults"}
)


def split_line(lexer: Lexer, line: bytes) -> Iterator[bytes | Command]:
    """Yield the statements and backslash commands that end on `line`. Nothing is run or expanded.

    If a statement is still open afterwards, `lexer.query` is not empty.
    """
    if not line and not lexer.in_quote:
        return
    lexer.feed(line)
    while (stop := lexer.scan()) is not Stop.END_OF_LINE:
        if stop is Stop.SEMICOLON:
            yield lexer.take_query()
            continue
        arguments = Arguments(lexer)
        start = lexer.position
        arguments.skip()
        rest = lexer.raw[start : lexer.position].strip()
        arguments.finish()
        query = bytes(lexer.query) if arguments.name in SENDING_COMMANDS else b""
        if query or arguments.name in ("r", "reset"):
            lexer.reset()
        yield Command(arguments.name, rest, query)
