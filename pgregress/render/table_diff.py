"""This module draws a changed table cell by cell, and puts the change into words."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, zip_longest

from rapidfuzz.distance import Postfix, Prefix

from pgregress.judge.table_changes import CellChange, Pair, Side, TableChange
from pgregress.model.report import Difference
from pgregress.model.text import shown
from pgregress.render.escape import one_line
from pgregress.render.marks import Marked, Row, RowKind, marked_value, near_changes
from pgregress.render.style import plural
from pgregress.script.output import split_cells

_CELLS = 6  # At most this many changed values are quoted.
_CELLS_OF_A_COLUMN = 3  # More changes than this in one column are only counted.
_VALUE_WIDTH = 30
_AROUND = 10  # So many characters are quoted on each side of a change within a long value.
_CELL = re.compile(r"(?s)(\|? *)((?:.*[^ ])?)( *)")


def change_in_words(difference: Difference) -> str:
    """Return a line such as "column currency added; row 2, total 108.00 → 102.00", or ""."""
    change = TableChange.of(difference)
    if not change or len(change.columns) == 1:  # The diff of one column says it better.
        return ""
    counts = Counter(cell.column for cell in change.cells)
    quoted = [cell for cell in change.cells if counts[cell.column] <= _CELLS_OF_A_COLUMN][:_CELLS]
    counts -= Counter(cell.column for cell in quoted)
    removed, added, has_moved = change.lone_rows()
    phrases = [
        *change.column_changes(),
        *map(_cell_in_words, quoted),
        *(f"{name} changed in {plural(count, 'row')}" for name, count in counts.items()),
        _rows_in_words(removed, "removed"),
        _rows_in_words(added, "added"),
        "rows in another order" if has_moved else "",
    ]
    return "; ".join(filter(None, phrases))


def _cell_in_words(cell: CellChange) -> str:
    place, values = f"row {cell.row + 1:,}, {cell.column}", [cell.old, cell.new]
    if max(map(len, values)) > _VALUE_WIDTH:  # Only the part that changed is quoted.
        start = max(Prefix.similarity(cell.old, cell.new) - _AROUND, 0)
        end = max(Postfix.similarity(cell.old[start:], cell.new[start:]) - _AROUND, 0)
        before, after = "..." if start else "", "..." if end else ""
        values = [before + value[start : len(value) - end] + after for value in values]
    if max(map(len, values)) > 2 * _VALUE_WIDTH:
        return f"{place} changed"
    if one_line(values[0]) == one_line(values[1]):  # Only white space differs.
        values = [ascii(value).replace(" ", "·") for value in values]
    texts = list(map(one_line, values))
    quote = '"' if " " in "".join(texts) else ""
    old, new = (quote + text + quote if text else "(empty)" for text in texts)
    return f"{place} {old} → {new}"


def _rows_in_words(rows: list[int], what: str) -> str:
    if len(rows) == 1:
        return f"row {rows[0] + 1:,} {what}"
    return f"{len(rows):,} rows {what}" if rows else ""


def table_rows(change: TableChange, width: int) -> list[Row]:
    """Return the rows of a table's diff. Both of its sides must be grids.

    A table wider than `width` loses its unchanged columns, and then is cut into several tables.
    """
    old, new = _Lines(change.old), _Lines(change.new)
    bands = _bands(change, old, new, width)
    rows: list[Row] = []
    for band in bands:
        rows += [Row(RowKind.GAP, ("further columns",))] if rows else []
        rows += _band_rows(change, old, new, band)
    if hidden := len(change.columns) - len({pair for band in bands for pair in band}):
        rows.append(Row(RowKind.GAP, (f"{plural(hidden, 'unchanged column')} not shown",)))
    return rows


class _Lines:
    """This holds the printed lines of a table, each cut before its bars."""

    def __init__(self, side: Side) -> None:
        assert side.grid
        self.widths = [width + 3 for width in side.grid.widths]
        cuts = [end - 1 for end in accumulate(self.widths[:-1])]
        lines = (list(map(shown, split_cells(line, cuts))) for line in side.grid.lines)
        self.header, self.rule = next(lines), next(lines)
        heights = (max(value.count("\n") for value in row) + 1 for row in side.rows)
        self.rows = [[next(lines) for _ in range(height)] for height in heights]
        self.footer = shown(side.grid.footer[0])


def _bands(change: TableChange, old: _Lines, new: _Lines, width: int) -> list[list[Pair]]:
    """Return the columns to show, in sets that fit. The first one, if narrow, names the rows."""

    def room(pairs: Sequence[Pair]) -> int:
        return max(
            sum(lines.widths[at] for pair in pairs if (at := pair[side]) is not None)
            for side, lines in enumerate((old, new))
        )

    columns, first = change.columns, change.shared_columns[0]
    if room(columns) <= width:
        return [columns]
    names = {cell.column for cell in change.cells}
    same = [
        (was, now)
        for was, now in change.shared_columns
        if change.old.names[was] == change.new.names[now] and change.new.names[now] not in names
    ]
    shows_all = any(None in pair for pair in change.rows) or len(same) == len(columns)
    label: list[Pair] = [first] if room([first]) <= width // 2 else []
    bands = [label.copy()]
    for pair in columns:
        if pair not in label and (shows_all or pair not in same):
            if bands[-1] != label and room([*bands[-1], pair]) > width:
                bands.append(label.copy())
            bands[-1].append(pair)
    return bands


def _band_rows(change: TableChange, old: _Lines, new: _Lines, band: list[Pair]) -> Iterator[Row]:
    def row(left: list[str] | None, right: list[str] | None, marked: list[Pair]) -> Row:
        sides = _line((left, right), 0, band, marked), _line((left, right), 1, band, marked)
        if not (left and right) or any(None not in pair for pair in marked):
            return Row(RowKind.CHANGED, *sides)
        return Row(RowKind.SAME if sides[0] == sides[1] else RowKind.PADDED, *sides)

    lone = [pair for pair in band if None in pair]
    renamed: list[Pair] = [
        (was, now)
        for was, now in change.shared_columns
        if (was, now) in band and change.old.names[was] != change.new.names[now]
    ]
    header = row(old.header, new.header, lone + renamed)
    is_reordered = change.shared_columns != sorted(change.shared_columns)
    yield header._replace(kind=RowKind.CHANGED) if lone or is_reordered else header
    yield row(old.rule, new.rule, [])
    body = []
    for was, now in change.rows:
        cells = () if was is None or now is None else change.changed_cells(was, now)
        marked = [pair for pair, _ in cells if pair in band]
        lefts, rights = [] if was is None else old.rows[was], [] if now is None else new.rows[now]
        for number, (left, right) in enumerate(zip_longest(lefts, rights)):
            body.append(row(left, right, [] if number else lone + marked))
    kind = RowKind.SAME if old.footer == new.footer else RowKind.CHANGED
    yield from near_changes([*body, Row(kind, (old.footer,), (new.footer,))], from_start=True)


def _line(
    lines: Sequence[list[str] | None], side: int, band: list[Pair], marked: list[Pair]
) -> Marked:
    """Return the band's cells of one side of a line. Side 0 is the expected one."""
    cells, others = lines[side], lines[1 - side]
    if cells is None:
        return ()
    pieces = [""]
    for at, pair in sorted((at, pair) for pair in band if (at := pair[side]) is not None):
        cell = cells[at][1:] if at and pieces == [""] else cells[at]  # No bar starts a line.
        if others is None or pair not in marked:
            pieces[-1] += cell
            continue
        before, value, after = _parts(cell)
        other = "" if (partner := pair[1 - side]) is None else _parts(others[partner])[1]
        first, *rest = marked_value(value, other)
        pieces[-1] += before + first
        pieces += rest
        pieces[-1] += after
    return tuple(pieces)


def _parts(cell: str) -> tuple[str, ...]:
    """Return what stands before a cell's value, the value, and what stands after it."""
    match = _CELL.fullmatch(cell)
    assert match
    return match.groups()
