"""This module prints the aligned and wrapped formats in expanded mode, one record for each row."""

from collections.abc import Iterator
from itertools import zip_longest

from pgregress.psql.formats.linestyles import Rule, line_style
from pgregress.psql.formats.settings import PrintSettings
from pgregress.psql.formats.table import Sheet, lines_of
from pgregress.psql.formats.width import (
    Break,
    MeasuredCells,
    MeasuredLine,
    Piece,
    ruler_for,
    widest,
)

_NARROWEST_VALUE = 3  # However narrow the page is, psql wraps values no shorter than this.
# For border 0, 1 and 2, these are the shortest record line and what is drawn in a field's line.
_RECORD_LINES = ("* Record {}", "-[ RECORD {} ]", "+-[ RECORD {} ]-+")
_FIELD_LINES = (" ", "| ", "||  |")


def render_expanded(sheet: Sheet, settings: PrintSettings) -> bytes:
    if sheet.cells or not (sheet.chunk.first and sheet.chunk.last):
        return b"".join(_ExpandedTable(sheet, settings).parts())
    return lines_of(sheet.grid_footers) + b"\n"


class _ExpandedTable:
    def __init__(self, sheet: Sheet, settings: PrintSettings) -> None:
        self._sheet = sheet
        self._settings = settings
        self._border = min(settings.border, 2)
        uncapped = settings.behaviour.record_line_breaks_past_border_2
        self._rule_border = settings.border if uncapped else self._border
        self._style = line_style(settings)
        ruler = ruler_for(settings)
        self._headers = [ruler.lines(header) for header in sheet.headers]
        self._name_width = max(map(widest, self._headers), default=0)
        self._cells = MeasuredCells(sheet.cells, sheet.plain, ruler)
        self._value_width = max(self._cells.widths, default=0)

        # Newline marks beside the names get an extra column only if the border leaves no room.
        tall_names = any(len(lines) > 1 for lines in self._headers)
        self._left_margin = self._border == 2 or (tall_names and not self._style.marks_right)
        self._right_margin = self._border > 0 or (tall_names and self._style.marks_right)
        if settings.format == "wrapped" or settings.behaviour.expanded_fills_record_line:
            self._value_width = self._fitted_value_width()

    def _fitted_value_width(self) -> int:
        """Return the width of the values, by the rule that psql's output shows.

        Values are narrowed until the lines fit the page. But a line is never shorter than the last
        record's `-[ RECORD n ]`, even on a narrower page, so short values are padded to reach that.
        """
        settings, border = self._settings, self._border
        page = settings.columns if settings.format == "wrapped" else 0
        record_line = _RECORD_LINES[border].format(self._sheet.row_count or "")
        shortest_line = 0 if settings.tuples_only else len(record_line)

        def beside(taken: int) -> int:
            wanted = max(self._value_width, shortest_line - taken)
            if 0 < page < taken + wanted:
                return max(page - taken, shortest_line - taken, _NARROWEST_VALUE)
            return wanted

        margins = self._left_margin + self._right_margin
        taken = self._name_width + margins + len(_FIELD_LINES[border])
        # With no right border, the mark that a value goes on takes a column of its own.
        goes_on = self._cells.multiline or beside(taken) < self._value_width
        return beside(taken + 1 if goes_on and border < 2 and self._style.marks_right else taken)

    def parts(self) -> Iterator[bytes]:
        sheet, style, border = self._sheet, self._style, self._border
        if sheet.chunk.first and sheet.title is not None:
            yield sheet.title + b"\n"
        names = [self._name_lines(lines) for lines in self._headers]
        no_name = b" ".ljust(self._left_margin + self._name_width + self._right_margin)
        name_width = self._name_width + (self._left_margin and border < 2)
        template = self._record_template(names)
        for index, row in enumerate(sheet.rows()):
            rule = style.middle if index else style.top
            if not self._settings.tuples_only:
                yield self._rule(rule, name_width, sheet.chunk.rows_before + index + 1)
            elif index or not sheet.chunk.first or border == 2:
                yield self._rule(rule, name_width)
            if template and self._cells.are_plain(row):
                yield template % row
                continue
            for name, cell in zip(names, row, strict=True):
                yield from self._field(name, no_name, cell)
        if sheet.chunk.last:
            if border == 2:
                yield self._rule(style.bottom, name_width)
            elif sheet.footers:
                yield b"\n"
            yield lines_of(sheet.footers) + b"\n"

    def _name_lines(self, lines: list[MeasuredLine]) -> list[bytes]:
        style = self._style
        shown = []
        for number, (text, width) in enumerate(lines):
            mark = b"+" if number and not style.marks_right else b" "
            left = mark if self._left_margin else b""
            right = style.right_marks[number + 1 < len(lines)] if self._right_margin else b""
            shown.append(left + text + b" " * (self._name_width - width) + right)
        return shown

    def _record_template(self, names: list[list[bytes]]) -> bytes | None:
        """Return the %-format for a record of plain values, or None if a field needs two lines."""
        wraps = self._value_width < max(self._cells.widths, default=0)
        if wraps or any(len(lines) > 1 for lines in names):
            return None
        edge = self._style.edge if self._border == 2 else b""
        divider = self._style.dividers[Break.NONE] if self._border else b""
        value = b" %%-%db " % self._value_width if edge else b" %b"
        return b"".join(
            edge + name.replace(b"%", b"%%") + divider + value + edge + b"\n" for (name,) in names
        )

    def _field(self, name: list[bytes], no_name: bytes, cell: bytes) -> Iterator[bytes]:
        style, border = self._style, self._border
        edge = style.edge if border == 2 else b""
        pieces = self._cells.pieces(cell, self._value_width)
        # Where the name has more lines than the value, the divider is that of a wrapped value,
        # unless the value's last line is empty.
        last = pieces[-1]
        spent = Break.WRAP if last.text else last.before
        for label, piece in zip_longest(name, pieces):
            divider = style.dividers[piece.before if piece else spent] if border else b""
            left = no_name if label is None else label
            yield b"".join((edge, left, divider, self._value(piece), edge, b"\n"))

    def _value(self, piece: Piece | None) -> bytes:
        style, boxed = self._style, self._border == 2
        if piece is None:
            return b" " * (self._value_width + 2) if boxed else b""
        text = style.left_marks[piece.before] + piece.text
        if boxed or (piece.after and style.marks_right):
            text += b" " * (self._value_width - piece.width) + style.right_marks[piece.after]
        return text

    def _rule(self, rule: Rule, name_width: int, record: int = 0) -> bytes:
        """Return the line above a record, with the record's label written over its start."""
        border, stroke = self._rule_border, rule.stroke
        names_only = self._settings.xheader_width == "column"
        value_width = 0 if names_only else self._ruled_value_width(name_width)
        if not border:
            label = b"* Record %d" % record if record else b""
            return label.ljust(name_width + value_width) + b"\n"
        label = b"[ RECORD %d ]" % record if record else b""
        glyphs = [stroke] * (name_width + 1)
        glyphs += [rule.right] if names_only else [rule.crossing, *[stroke] * (value_width + 1)]
        if border != 2:
            start = stroke if border == 1 else b""
            return start + label + b"".join(glyphs[len(label) + 1 :]) + b"\n"
        end = b"" if names_only else stroke + rule.right
        return rule.left + stroke + label + b"".join(glyphs[len(label) :]) + end + b"\n"

    def _ruled_value_width(self, name_width: int) -> int:
        limit = self._settings.xheader_width
        if limit == "page":
            limit = self._settings.columns
        if isinstance(limit, str) or limit <= 0 or self._rule_border > 2:
            return self._value_width
        return min(self._value_width, max(0, limit - name_width - (0, 3, 7)[self._border]))
