"""This module prints tables in the aligned and wrapped formats."""

import os
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import zip_longest

from msgspec.structs import replace

from pgregress.psql.formats.expanded import render_expanded
from pgregress.psql.formats.linestyles import ASCII, LineStyle, Rule, line_style
from pgregress.psql.formats.settings import PrintSettings
from pgregress.psql.formats.table import Sheet, lines_of
from pgregress.psql.formats.values import leading_integer
from pgregress.psql.formats.width import (
    Break,
    MeasuredCells,
    MeasuredLine,
    Piece,
    ruler_for,
    widest,
)


def render(sheet: Sheet, settings: PrintSettings) -> bytes:
    chunk = sheet.chunk
    if not (chunk.first and chunk.last) and chunk.to_stdout:
        settings = _as_if_paged(settings)
    if settings.expanded == "on":
        return render_expanded(sheet, settings)
    if (
        sheet.plain
        and sheet.title is None
        and settings.border == 1
        and settings.columns <= 0
        and settings.linestyle == "ascii"
    ):
        return _render_plain(sheet, settings)
    grid = _AlignedTable(sheet, settings)
    if settings.expanded == "auto" and len(sheet.headers) > 1 and 0 < settings.columns < grid.width:
        return render_expanded(sheet, settings)
    return b"".join(grid.parts())


def _as_if_paged(settings: PrintSettings) -> PrintSettings:
    """Return the settings for a pager, which psql assumes for chunks even if stdout is a file."""
    screen = leading_integer(os.fsencode(settings.environment.get("COLUMNS", "")))
    return replace(
        settings,
        columns=settings.columns if settings.columns > 0 else screen,
        expanded="off" if settings.expanded == "off" else "on",
    )


def _render_plain(sheet: Sheet, settings: PrintSettings) -> bytes:
    """Print the usual table quickly: it has default settings, and each byte takes one column."""
    headers, cells = sheet.headers, sheet.cells
    count = len(headers)
    lengths = list(map(len, headers + cells))
    widths = tuple([max(lengths[column::count]) for column in range(count)])
    head, template = _plain_frame(headers, widths, tuple(sheet.numeric))
    body = template * sheet.row_count % cells
    foot = lines_of(sheet.grid_footers) + b"\n" if sheet.chunk.last else b""
    return b"".join((head if sheet.shows_headers else b"", body, foot))


@lru_cache(maxsize=256)
def _plain_frame(
    headers: tuple[bytes, ...], widths: tuple[int, ...], numeric: tuple[bool, ...]
) -> tuple[bytes, bytes]:
    """Return the header with the line under it, and the %-format for a row."""
    names = [
        b" %b " % _centred((name, len(name)), width)
        for name, width in zip(headers, widths, strict=True)
    ]
    head = b"|".join(names) + b"\n" if names else b""
    return head + _rule(ASCII.middle, widths, 1), _row_template(widths, numeric, 1, ASCII)


class _AlignedTable:
    """An _AlignedTable lays out any table as a grid, under any settings."""

    def __init__(self, sheet: Sheet, settings: PrintSettings) -> None:
        self._sheet = sheet
        self._border = min(settings.border, 2)
        self._style = line_style(settings)
        self._ruler = ruler = ruler_for(settings)
        self._headers = [ruler.lines(header) for header in sheet.headers]

        count = len(sheet.headers)
        self._cells = MeasuredCells(sheet.cells, sheet.plain, ruler)
        columns = [self._cells.widths[column::count] for column in range(count)]
        least = [widest(header) for header in self._headers]
        self._widths = [max([low, *column]) for low, column in zip(least, columns, strict=True)]
        frame_width = (count, max(3 * count - 1, 0), 3 * count + 1)[self._border]
        room = settings.columns - frame_width
        self._narrowed = False
        if settings.format == "wrapped" and settings.columns > 0 and sum(least) <= room:
            self._narrowed = sum(self._widths) > room
            self._widths = _narrow(self._widths, least, columns, room)
        self.width = frame_width + sum(self._widths)

    def parts(self) -> Iterator[bytes]:
        sheet, style, border = self._sheet, self._style, self._border
        if sheet.shows_headers:
            if sheet.title is not None:
                indent = (self.width - widest(self._ruler.lines(sheet.title))) // 2
                yield b" " * indent + sheet.title + b"\n"
            if border == 2:
                yield _rule(style.top, self._widths, border)
            yield from self._header_lines()
            yield _rule(style.middle, self._widths, border)
        yield from self._rows()
        if sheet.chunk.last:
            if border == 2:
                yield _rule(style.bottom, self._widths, border)
            yield lines_of(sheet.grid_footers) + b"\n"

    def _header_lines(self) -> Iterator[bytes]:
        style, border = self._style, self._border
        for number in range(max(map(len, self._headers), default=0)):
            names = []
            for column, (lines, width) in enumerate(zip(self._headers, self._widths, strict=True)):
                name = _centred(lines[number] if number < len(lines) else (b"", 0), width)
                if border or (column and not style.marks_right):
                    name = (b"+" if number and not style.marks_right else b" ") + name
                if border or style.marks_right:
                    name += style.right_marks[number + 1 < len(lines)]
                names.append(name)
            yield _framed((style.dividers[0] if border else b"").join(names), border, style)

    def _rows(self) -> Iterator[bytes]:
        sheet, cells = self._sheet, self._cells
        template = _row_template(self._widths, sheet.numeric, self._border, self._style)
        for row in sheet.rows():
            if not self._narrowed and cells.are_plain(row):
                yield template % row
            else:
                yield from map(self._row_line, zip_longest(*map(cells.pieces, row, self._widths)))

    def _row_line(self, line: Sequence[Piece | None]) -> bytes:
        """Return one line of a row. None stands for a cell that has no more lines."""
        style, border = self._style, self._border
        parts = []
        for column, piece in enumerate(line):
            text, width, before, after = piece or _BLANK
            if border and column:
                parts.append(style.dividers[before] if piece else style.blank_divider)
            if border:
                parts.append(style.left_marks[before])
            padding = b" " * (self._widths[column] - width)
            right_aligned = piece and self._sheet.numeric[column]
            if after or border == 2 or column < len(line) - 1:
                parts += (padding, text) if right_aligned else (text, padding)
                parts.append(style.right_marks[after])
            else:
                parts += (padding, text) if right_aligned else (text,)
        return _framed(b"".join(parts), border, style)


_BLANK = Piece(b"", 0, Break.NONE, Break.NONE)
# Wide columns are narrowed sooner. A column of equal cells loses a character before one that is
# twice as wide as its average cell only if it is 100 characters wider.
_HEAD_START = 1 / 100


def _narrow(
    widths: list[int], least: list[int], cell_widths: list[list[int]], room: int
) -> list[int]:
    """Return widths that fit in `room`, by the rule that psql's output shows.

    Characters are taken one at a time from the column that is widest relative to its average cell,
    or from the leftmost of equals. Averages are rounded down. A column is never narrower than its
    header, and one whose average is 0 keeps its width.
    """
    averages = [sum(column) // max(len(column), 1) for column in cell_widths]
    head_starts = [width * _HEAD_START for width in widths]
    narrowed = widths.copy()
    for _ in range(sum(widths) - room):
        candidates = [c for c, low in enumerate(least) if averages[c] and narrowed[c] > low]
        if not candidates:
            break
        # These have to be floats. With exact fractions, some ties fall otherwise than in psql.
        narrowed[max(candidates, key=lambda c: narrowed[c] / averages[c] + head_starts[c])] -= 1
    return narrowed


def _row_template(
    widths: Sequence[int], numeric: Sequence[bool], border: int, style: LineStyle
) -> bytes:
    """Return the %-format for a row in which every cell is one line of printable ASCII."""
    if not widths:
        return b""
    fields = [
        b"%%%db" % (width if right else -width)
        for width, right in zip(widths, numeric, strict=True)
    ]
    if border < 2 and not numeric[-1]:
        fields[-1] = b"%b"
    if not border:
        return b" ".join(fields) + b"\n"
    row = b" " + (b" %b " % style.dividers[0]).join(fields)
    return _framed(row + b" " if border == 2 else row, border, style)


def _rule(rule: Rule, widths: Sequence[int], border: int) -> bytes:
    strokes = [rule.stroke * width for width in widths]
    if not border:
        return b" ".join(strokes) + b"\n"
    inner = rule.stroke + (rule.stroke + rule.crossing + rule.stroke).join(strokes) + rule.stroke
    return (rule.left + inner + rule.right if border == 2 else inner) + b"\n"


def _framed(line: bytes, border: int, style: LineStyle) -> bytes:
    return (style.edge + line + style.edge if border == 2 else line) + b"\n"


def _centred(line: MeasuredLine, width: int) -> bytes:
    text, spare = line[0], width - line[1]
    return b" " * (spare // 2) + text + b" " * (spare - spare // 2)
