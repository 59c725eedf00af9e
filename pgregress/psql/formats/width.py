"""This module escapes, measures and wraps text as psql does in an aligned table."""

import re
import sys
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from enum import IntEnum
from functools import cache
from typing import NamedTuple

from pgregress.psql.formats.settings import PrintSettings

PRINTABLE = bytes(range(0x20, 0x7F))

MeasuredLine = tuple[bytes, int]  # the text as printed, and its width

_TAB_STOP = 8
_CONTROL = -1  # in place of a width: the character is shown as an escape
_PRINTABLE_LINES = PRINTABLE + b"\n"

# Each row describes multibyte characters: a regex for their start, the number of further bytes,
# and their width. The first matching row applies. Any other character is one byte and one column.
_HIGH = rb"[\x80-\xff]"
_DOUBLE_BYTE = ((_HIGH, 1, 2),)
_EUC = ((rb"\x8f", 2, 2), *_DOUBLE_BYTE)
_EUC_JP = ((rb"\x8e", 1, 1), *_EUC)
_SHIFT_JIS = ((rb"[\x80-\xa0\xe0-\xff]", 1, 2),)
_MULTIBYTE = {
    "BIG5": _DOUBLE_BYTE,
    "EUC_CN": ((rb"\x8e", 2, 2), *_EUC),
    "EUC_JIS_2004": _EUC_JP,
    "EUC_JP": _EUC_JP,
    "EUC_KR": _EUC,
    "EUC_TW": ((rb"\x8e", 3, 2), *_EUC),
    "GB18030": ((_HIGH + rb"[0-9]", 2, 2), *_DOUBLE_BYTE),
    "GBK": _DOUBLE_BYTE,
    "JOHAB": _EUC,
    "MULE_INTERNAL": (
        (rb"[\x81-\x8d]", 1, 1),
        (rb"[\x9a\x9b]", 2, 1),
        (rb"[\x90-\x99]", 2, 2),
        (rb"[\x9c\x9d]", 3, 2),
    ),
    "SHIFT_JIS_2004": _SHIFT_JIS,
    "SJIS": _SHIFT_JIS,
    "UHC": _DOUBLE_BYTE,
    # These widths are not used: each code point has its own.
    "UTF8": ((rb"[\xc0-\xdf]", 1, 1), (rb"[\xe0-\xef]", 2, 1), (rb"[\xf0-\xf7]", 3, 1)),
}

# This matches the UTF-8 that psql prints. Unlike a decoder, psql lets most surrogates pass, and
# drops the last two code points of each plane above the first.
_ACCEPTED_UTF8 = (
    rb"[\x00-\x7f]+|[\xc2-\xdf][\x80-\xbf]"
    rb"|(?!\xe0[\x80-\x9f]|\xed[\xa0-\xa3\xb0-\xb3])[\xe0-\xef][\x80-\xbf]{2}"
    rb"|(?!\xf0[\x80-\x8f]|\xf4[\x90-\xbf]|.[\x8f\x9f\xaf\xbf]\xbf[\xbe\xbf])"
    rb"[\xf0-\xf4][\x80-\xbf]{3}"
)


def drop_invalid_utf8(text: bytes) -> bytes:
    return text if text.isascii() else b"".join(re.findall(_ACCEPTED_UTF8, text))


class Ruler:
    """A Ruler measures text in one client encoding."""

    def __init__(self, encoding: str, unicode_version: str) -> None:
        self._encoding = encoding
        self._unicode_version = unicode_version
        self._multibyte = _MULTIBYTE.get(encoding, ())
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
        return list(filter(None, _character_pattern(self._encoding).findall(text)))

    def _measure(self, character: bytes) -> int:
        if self._encoding == "UTF8":
            return _unicode_width(_code_point(character), self._unicode_version)
        if len(character) > 1:
            return next(width for start, _, width in self._multibyte if re.match(start, character))
        if self._encoding == "MULE_INTERNAL":
            return _CONTROL if character in b"\t\r" else 1
        return _CONTROL if character < b" " or character == b"\x7f" else 1


def ruler_for(settings: PrintSettings) -> Ruler:
    return _ruler(settings.encoding, settings.behaviour.unicode_version)


_ruler = cache(Ruler)


@cache
def _character_pattern(encoding: str) -> re.Pattern[bytes]:
    """Return a regex that captures one character. It captures nothing of an incomplete one."""
    kinds = _MULTIBYTE.get(encoding, ())
    choices = [b"%b.{%d}" % (start, more) for start, more, _ in kinds]
    cut = [rb"%b.{0,%d}\Z" % (start, more - 1) for start, more, _ in kinds] or [b"(?!)"]
    return re.compile(b"%b|(%b)" % (b"|".join(cut), b"|".join([*choices, b"."])), re.DOTALL)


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
