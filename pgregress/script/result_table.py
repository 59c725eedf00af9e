"""This module reads a table of psql's default format into values, and lays values out again."""

import re
from itertools import zip_longest

from msgspec import Struct

from pgregress.script.output import Grid, rough_width

_NUMBER = re.compile(rb"[-+($]*\d[\d.,eE+)-]*|NaN|-?Infinity")


class Column(Struct):
    name: bytes
    is_numeric: bool  # psql aligns it to the right.
    spare: int  # It is this much wider than all that it shows, as a value ends in spaces.


class ResultTable(Struct):
    columns: list[Column]
    rows: list[list[bytes]]  # The values have no padding, and may hold newlines.
    is_counted: bool  # A row count follows the rows.
    is_closed: bool  # A blank line ends the table.

    @classmethod
    def of(cls, grid: Grid) -> "ResultTable":
        """Read a grid. The values are certain only if `lines` gives the grid's lines again."""
        padded, widths = grid.rows(), grid.widths
        columns, values = [], []
        for index, (name, width) in enumerate(zip(grid.names, widths, strict=True)):
            cells = [row[index] for row in padded]
            firsts = [lines[0] for lines in cells]
            is_numeric = all(len(lines) == 1 for lines in cells) and are_numbers(firsts)
            if is_numeric := is_numeric and max(map(rough_width, firsts)) == width:
                texts = [text.lstrip(b" ") for text in firsts]
            else:
                texts = [_unpadded(lines, index == len(widths) - 1) for lines in cells]
            columns.append(Column(name, is_numeric, width - _widest([name, *texts])))
            values.append(texts)
        rows = list(map(list, zip(*values, strict=True)))
        return cls(columns, rows, grid.row_count is not None, grid.footer[-1:] == [b""])

    def lines(self) -> list[bytes]:
        """Return the table as psql would print it."""
        widths = [
            _widest([column.name, *(row[index] for row in self.rows)]) + column.spare
            for index, column in enumerate(self.columns)
        ]
        lines = heading([column.name for column in self.columns], widths)
        for row in self.rows:
            values = [value.split(b"\n") for value in row]
            for number, texts in enumerate(zip_longest(*values), 1):
                marks = [b"+" if number < len(value) else b" " for value in values]
                cells = list(map(_aligned, texts, self.columns, widths))
                if marks[-1] == b" ":  # Nothing follows the last value, so it needs no padding.
                    marks[-1] = b""
                    if not (self.columns[-1].is_numeric and number == 1):
                        cells[-1] = texts[-1] or b""
                lines.append(b"|".join(b" " + a + b for a, b in zip(cells, marks, strict=True)))
        lines += [row_count_line(len(self.rows))] if self.is_counted else []
        return [*lines, b""] if self.is_closed else lines


def heading(names: list[bytes], widths: list[int]) -> list[bytes]:
    """Return a table's header and the rule under it."""
    spares = [width - rough_width(name) for name, width in zip(names, widths, strict=True)]
    cells = (
        b" " * (spare // 2 + 1) + name + b" " * (spare - spare // 2 + 1)
        for name, spare in zip(names, spares, strict=True)
    )
    return [b"|".join(cells), b"+".join(b"-" * (width + 2) for width in widths)]


def row_count_line(count: int) -> bytes:
    return b"(1 row)" if count == 1 else b"(%d rows)" % count


def are_numbers(values: list[bytes]) -> bool:
    """Return whether a column's values are numbers, aligned to the right as psql aligns them."""
    stripped = [value.lstrip(b" ") for value in values]
    # Such a column has one text besides numbers: the one that stands for NULL.
    words = {value for value in stripped if value and not _NUMBER.fullmatch(value)}
    is_flush_right = len({rough_width(value) for value in values if value}) == 1
    return is_flush_right and len(words) < 2 and any(map(_NUMBER.fullmatch, stripped))


def filled(value: bytes, width: int) -> bytes:
    return value + b" " * (width - rough_width(value))


def _aligned(text: bytes | None, column: Column, width: int) -> bytes:
    text = text or b""
    return b" " * (width - rough_width(text)) + text if column.is_numeric else filled(text, width)


def _unpadded(lines: tuple[bytes, ...], is_last: bool) -> bytes:
    *others, last = lines
    return b"\n".join([*(x.rstrip(b" ") for x in others), last if is_last else last.rstrip(b" ")])


def _widest(values: list[bytes]) -> int:
    return max(rough_width(line) for value in values for line in value.split(b"\n"))
