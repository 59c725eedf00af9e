"""This module says how a result changed: which columns and rows came or went, and which values.

It serves review and display. No verdict rests on it.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import chain, groupby, zip_longest
from typing import NamedTuple

from msgspec import Struct
from rapidfuzz.distance import Indel

from pgregress.model.report import Difference
from pgregress.model.text import shown
from pgregress.script.output import Grid, Text, parse_output
from pgregress.script.result_table import ResultTable
from pgregress.script.tables import read_table

# These are the indexes of a column or a row in the two tables. None stands where a table lacks it.
Pair = tuple[int | None, int | None]


class Side(NamedTuple):
    """A Side is an output that has one table."""

    names: list[str]
    rows: list[list[str]]
    grid: Grid | None  # It is None for psql's other formats.
    before: list[str]  # These are the lines above the table, and those below it.
    after: list[str]


class CellChange(NamedTuple):
    row: int  # It is the index in the actual table.
    column: str
    old: str
    new: str


class TableChange(Struct, dict=True):
    old: Side
    new: Side

    @classmethod
    def of(cls, difference: Difference) -> "TableChange | None":
        """Return the change, if both outputs have one table and its names or values differ."""
        new = _side(difference.actual)
        old = new and _side(difference.expected)
        if not (old and new) or (old.names, old.rows) == (new.names, new.rows):
            return None
        change = cls(old, new)
        return change if change.shared_columns else None

    @cached_property
    def columns(self) -> list[Pair]:
        """Pair the columns by name. One that has another name but the same values was renamed."""
        old, new = self.old, self.new
        olds = _matched(old.names, new.names)
        left = [at for at in range(len(old.names)) if at not in olds]
        for at in (at for at, partner in enumerate(olds) if partner is None):
            values = [row[at] for row in new.rows]
            same = (each for each in left if [row[each] for row in old.rows] == values)
            olds[at] = next(same, None) if values or len(olds) == len(old.names) else None
            left = [each for each in left if each != olds[at]]
        return [*zip(olds, range(len(olds)), strict=True), *((at, None) for at in left)]

    @cached_property
    def shared_columns(self) -> list[tuple[int, int]]:
        return [(old, new) for old, new in self.columns if old is not None and new is not None]

    @cached_property
    def _keys(self) -> list[list[tuple[str, ...]]]:
        """Return each side's rows, in the columns that both have."""
        # Only in a table's last column can the spaces that end a value be told from padding.
        last = len(self.old.names) - 1, len(self.new.names) - 1
        spaces = ["" if pair == last else " " for pair in self.shared_columns]
        sides = zip((self.old, self.new), zip(*self.shared_columns, strict=True), strict=True)
        return [
            [tuple(map(str.rstrip, map(row.__getitem__, columns), spaces)) for row in side.rows]
            for side, columns in sides
        ]

    @cached_property
    def rows(self) -> list[Pair]:
        """Pair equal rows, then those with the same first value, then those in the same place."""
        old, new = self._keys
        moved = set(old) & set(new)

        def pairs(olds: range, news: range) -> Iterator[Pair]:
            stay = (
                [n for n in olds if old[n] not in moved],
                [n for n in news if new[n] not in moved],
            )
            yield from ((at, None) for at in olds if old[at] in moved)
            firsts = [old[at][0] for at in stay[0]], [new[at][0] for at in stay[1]]
            for _, lefts, rights in aligned(*firsts):
                ours, theirs = stay[0][lefts], stay[1][rights]
                gap = [None] * len(ours) if len(ours) != len(theirs) else []
                yield from zip_longest(ours, [*gap, *theirs])
            yield from ((None, at) for at in news if new[at] in moved)

        found: list[Pair] = []
        for is_equal, lefts, rights in aligned(old, new):
            olds, news = range(len(old))[lefts], range(len(new))[rights]
            found += zip(olds, news, strict=True) if is_equal else pairs(olds, news)
        return found

    def changed_cells(self, old_row: int, new_row: int) -> Iterator[tuple[Pair, CellChange]]:
        values = zip(self._keys[0][old_row], self._keys[1][new_row], strict=True)
        for pair, (old, new) in zip(self.shared_columns, values, strict=True):
            if old != new:
                yield pair, CellChange(new_row, self.new.names[pair[1]], old, new)

    @cached_property
    def cells(self) -> list[CellChange]:
        paired = ((old, new) for old, new in self.rows if old is not None and new is not None)
        return [cell for pair in paired for _, cell in self.changed_cells(*pair)]

    def column_changes(self) -> Iterator[str]:
        for old, new in self.columns:
            if old is None or new is None:
                name = self.new.names[new or 0] if old is None else self.old.names[old]
                yield f"column {name} {'added' if old is None else 'removed'}"
            elif self.old.names[old] != self.new.names[new]:
                yield f"column {self.old.names[old]} renamed to {self.new.names[new]}"
        if self.shared_columns != sorted(self.shared_columns):
            yield "columns in another order"

    def lone_rows(self) -> tuple[list[int], list[int], bool]:
        """Return the rows that were removed, those that were added, and whether any only moved."""
        olds = [old for old, new in self.rows if old is not None and new is None]
        news = [new for old, new in self.rows if new is not None and old is None]
        partners = _matched([self._keys[0][at] for at in olds], [self._keys[1][at] for at in news])
        moved = set(partners) - {None}
        removed = [row for at, row in enumerate(olds) if at not in moved]
        return removed, [r for r, p in zip(news, partners, strict=True) if p is None], bool(moved)


def change_signature(difference: Difference) -> Hashable:
    """Return a value that is equal for the statements that changed in the very same way.

    A new column counts by its name, and a changed value counts in whichever row it stands.
    """
    if " more bytes\n" in (difference.expected[-12:], difference.actual[-12:]):
        return id(difference)  # The report has only the start of its output.
    change = None if difference.edit else TableChange.of(difference)
    if not change:
        lines = (line for line in difference.diff.split("\n") if line.startswith(("-", "+")))
        return difference.verdict, *lines
    old, new = change.old, change.new
    removed, added, has_moved = change.lone_rows()
    around = [(*side.before, "", *side.after) for side in (old, new)]
    return (
        (*change.column_changes(), has_moved),
        frozenset(cell[1:] for cell in change.cells),
        tuple(tuple(old.rows[at]) for at in removed),
        tuple(tuple(new.rows[at]) for at in added),
        None if around[0] == around[1] else tuple(around),
    )


def aligned(
    left: Sequence[Hashable], right: Sequence[Hashable]
) -> Iterator[tuple[bool, slice, slice]]:
    """Yield the stretches of two sequences in turn, each with whether it is the same in both."""
    for alike, run in groupby(Indel.opcodes(left, right), key=lambda code: code.tag == "equal"):
        codes = list(run)
        first, last = codes[0], codes[-1]
        yield alike, slice(first.src_start, last.src_end), slice(first.dest_start, last.dest_end)


def _matched(olds: Sequence[Hashable], news: Sequence[Hashable]) -> list[int | None]:
    """Return, for each of `news`, the index of an equal one of `olds`. None is used twice."""

    def numbered(items: Sequence[Hashable]) -> Iterator[tuple[Hashable, int]]:
        seen: Counter[Hashable] = Counter()
        for item in items:
            seen[item] += 1
            yield item, seen[item]

    indexes = {key: at for at, key in enumerate(numbered(olds))}
    return list(map(indexes.get, numbered(news)))


@lru_cache(maxsize=4)  # A statement is put into words, and then drawn.
def _side(output: str) -> Side | None:
    parts = parse_output(output.encode(errors="backslashreplace"))
    grids = [(at, part) for at, part in enumerate(parts) if isinstance(part, Grid)]
    match grids, parts:
        case [(at, grid)], _ if grid.footer:
            table = ResultTable.of(grid)
            if grid.row_count not in (None, len(table.rows)):
                return None
            rows = [list(map(shown, row)) for row in table.rows]
            before, after = (
                list(map(shown, chain(*(part.lines for part in others))))
                for others in (parts[:at], parts[at + 1 :])
            )
            return Side(list(map(shown, grid.names)), rows, grid, before, after)
        case [], [Text(lines)] if (other := read_table(lines, [], None)) and other.names:
            rows = [[shown(value[0]).strip(" ") for value in row] for row in other.rows]
            return Side(list(map(shown, other.names)), rows, None, [], [])
    return None
