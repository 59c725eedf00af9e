"""This module escapes, measures and wraps text as psql does in an aligned table."""

import re
import sys
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import IntEnum
from functools import cache
from typing import NamedTuple

from pgregress.psql.formats.settings import PrintSettings
from pgregress.wire import libpq

PRINTABLE = bytes(range(0x20, 0x7F))

MeasuredLine = tuple[bytes, int]  # the text as printed, and its width

_TAB_STOP = 8
_CONTROL = -1  # libpq gives this width to a character that psql prints as an escape.
_PRINTABLE_LINES = PRINTABLE + b"\n"

_SURROGATE = re.compile(rb"(\xed[\xa0-\xbf][\x80-\xbf])")
# Given every sequence of two to four bytes, psql prints the well-formed ones and the surrogates,
# except for these code points: two blocks of surrogates, and the end of each plane above the first.
_PLANE_ENDS = "".join(chr(plane << 16 | end) for plane in range(1, 17) for end in (0xFFFE, 0xFFFF))
_UNPRINTED = re.compile(f"[\ud800-\ud8ff\udc00-\udcff{_PLANE_ENDS}]")
_MAY_HAVE_UNPRINTED = re.compile(rb"[\xed\xf0-\xf4]").search  # These are their first bytes.


def drop_invalid_utf8(text: bytes) -> bytes:
    if text.isascii():
        return text
    if not _MAY_HAVE_UNPRINTED(text):
        return text.decode(errors="ignore").encode()
    decoded = ""
    for index, part in enumerate(_SURROGATE.split(text)):
        decoded += part.decode("utf-8", "surrogatepass" if index % 2 else "ignore")
    return _UNPRINTED.sub("", decoded).encode("utf-8", "surrogatepass")


class Ruler:
    """A Ruler measures text in one client encoding."""

    def __init__(self, encoding: str, unicode_version: str) -> None:
        self._encoding = encoding
        self._number = libpq.c.pg_char_to_encoding(encoding.encode())
        self._unicode_version = unicode_version
        self._width = cache(self._measure)

    def lines(self, text: bytes) -> list[MeasuredLine]:
        """Return the lines of the text, with tabs expanded and control characters escaped."""
        if not text.translate(None, _PRINTABLE_LINES):
            return [(line, len(line)) for line in text.split(b"\n")]
        lines = []
        shown, width = bytearray(), 0
        for character in self._characters(text):
            if character == b"\n":
                lines.append((bytes(shown), width))
                shown, width = bytearray(), 0
                continue
            columns = self._width(character)
            if columns == _CONTROL:
                character = _escape(character, width)
                columns = len(character)
            shown += character
            width += columns
        return [*lines, (bytes(shown), width)]

    def wrap(self, line: MeasuredLine, limit: int) -> list[MeasuredLine]:
        """Cut a line into pieces of at most `limit` columns, but at least one character."""
        text, width = line
        if width <= limit:
            return [line]
        pieces = []
        piece, width = bytearray(), 0
        for character in self._characters(text):
            columns = self._width(character)
            if width and width + columns > limit:
                pieces.append((bytes(piece), width))
                piece, width = bytearray(), 0
            piece += character
            width += columns
        return [*pieces, (bytes(piece), width)]

    def _characters(self, text: bytes) -> list[bytes]:
        """Split the text into characters, and drop the last one if it is incomplete."""
        return list(filter(None, _character_pattern(self._number).findall(text)))

    def _measure(self, character: bytes) -> int:
        if self._encoding == "UTF8":
            return _unicode_width(_code_point(character), self._unicode_version)
        if character in b"\t\r":  # In MULE_INTERNAL libpq does not count these as controls.
            return _CONTROL
        return int(libpq.c.PQdsplen(character, self._number))


def ruler_for(settings: PrintSettings) -> Ruler:
    return _ruler(settings.encoding, settings.behaviour.unicode_version)


_ruler = cache(Ruler)


@cache
def _character_pattern(encoding: int) -> re.Pattern[bytes]:
    """Return a regex that captures one character. It captures nothing of an incomplete one."""
    # The first byte gives the length. In GB18030 it also matters whether the second is a digit.
    kinds: dict[tuple[bytes, int], bytearray] = defaultdict(bytearray)
    for first in range(0x80, 0x100):
        for second, test in ((b"0", rb"(?=\d)"), (b" ", rb"(?!\d)")):
            kinds[test, libpq.c.PQmblen(bytes([first]) + second, encoding) - 1].append(first)
    starts = [(b"[%b]%b" % (bytes(firsts), test), more) for (test, more), firsts in kinds.items()]
    whole = b"|".join(b"%b.{%d}" % start for start in starts)
    return re.compile(rb"([\x00-\x7f]|%b)|.+" % whole, re.DOTALL)


def _code_point(character: bytes) -> int:
    """Decode UTF-8 without validating it, as psql does for a title. A stray byte gives -1."""
    if len(character) == 1:
        return character[0] if character.isascii() else -1
    code_point = character[0] & (0x7F >> len(character))
    for byte in character[1:]:
        code_point = code_point << 6 | byte & 0x3F
    return code_point


def _unicode_width(code_point: int, unicode_version: str) -> int:
    if 0x20 <= code_point < 0x7F:
        return 1
    if not 0xA0 <= code_point <= sys.maxunicode:
        return _CONTROL if code_point else 0
    from pgregress.psql.formats.unicode_widths import WIDTHS

    # Each version lists only the widths that differ from the version before.
    width = 1
    for version, changes in WIDTHS.items():
        for changed_to, edges in changes.items():
            if bisect_right(edges, code_point) % 2:
                width = changed_to
        if version == unicode_version:
            break
    return width


def _escape(control: bytes, column: int) -> bytes:
    if control == b"\t":
        return b" " * (_TAB_STOP - column % _TAB_STOP)
    if control == b"\r":
        return rb"\r"
    return (rb"\x%02X" if len(control) == 1 else rb"\u%04X") % control[-1]


class Break(IntEnum):
    """A Break is the reason why a cell goes on in the next line."""

    NONE = 0
    NEWLINE = 1
    WRAP = 2


class Piece(NamedTuple):
    """A Piece is the part of a cell that is printed on one line."""

    text: bytes
    width: int
    before: Break
    after: Break


class MeasuredCells:
    """MeasuredCells has the widths of a table's cells. Printable ASCII costs only a `len`."""

    def __init__(self, cells: Sequence[bytes], all_plain: bool, ruler: Ruler) -> None:
        self._ruler = ruler
        distinct = () if all_plain else set(cells)
        self._lines = {
            cell: ruler.lines(cell) for cell in distinct if cell.translate(None, PRINTABLE)
        }
        known = {cell: widest(lines) for cell, lines in self._lines.items()}
        self.widths = list(map(known.get, cells, map(len, cells)))

    @property
    def multiline(self) -> bool:
        return any(len(lines) > 1 for lines in self._lines.values())

    def are_plain(self, cells: Iterable[bytes]) -> bool:
        return self._lines.keys().isdisjoint(cells)

    def pieces(self, cell: bytes, limit: int) -> list[Piece]:
        """Wrap a cell at `limit` columns, and return each piece with the breaks around it."""
        lines = self._lines.get(cell) or [(cell, len(cell))]
        pieces = []
        before = Break.NONE
        for number, line in enumerate(lines, 1):
            *wrapped, rest = self._ruler.wrap(line, limit)
            for part in wrapped:
                pieces.append(Piece(*part, before, Break.WRAP))
                before = Break.WRAP
            after = Break.NONE if number == len(lines) else Break.NEWLINE
            pieces.append(Piece(*rest, before, after))
            before = after
        return pieces


def widest(lines: Iterable[MeasuredLine]) -> int:
    return max([width for _, width in lines])
