"""The cells of an aligned table as the lines that they take."""

from collections.abc import Iterable
from typing import NamedTuple

from pgregress.psql.formats.linestyles import Break
from pgregress.psql.formats.sheet import Sheet
from pgregress.psql.formats.width import PRINTABLE, Line, Ruler


class Piece(NamedTuple):
    """What a cell shows on one line of output."""

    text: bytes
    width: int
    before: Break
    after: Break


class Cells:
    """Measures a sheet's cells. Only those that are not plain text cost more than `len`."""

    def __init__(self, sheet: Sheet, ruler: Ruler) -> None:
        self._ruler = ruler
        distinct = () if sheet.plain else set(sheet.cells)
        self._lines = {
            cell: ruler.lines(cell) for cell in distinct if cell.translate(None, PRINTABLE)
        }
        known = {cell: widest(lines) for cell, lines in self._lines.items()}
        self.widths = list(map(known.get, sheet.cells, map(len, sheet.cells)))

    @property
    def multiline(self) -> bool:
        return any(len(lines) > 1 for lines in self._lines.values())

    def are_plain(self, cells: Iterable[bytes]) -> bool:
        return self._lines.keys().isdisjoint(cells)

    def pieces(self, cell: bytes, limit: int) -> list[Piece]:
        """Wraps a cell at `limit` columns, and says what parts each piece from its neighbours."""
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


def widest(lines: Iterable[Line]) -> int:
    return max([width for _, width in lines])
