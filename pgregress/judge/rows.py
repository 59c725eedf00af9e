"""This module decides whether two sets of rows agree. A lesser verdict needs proof."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Sequence

from pgregress.model.verdicts import Verdict
from pgregress.script.output import Grid, rough_width
from pgregress.script.tables import TextTable, Value

_NUMBER = re.compile(rb" *-?\d[\d.,]* ?")

Column = Sequence[Value]
# Given the column names: the column of each ORDER BY key (None for one that is not shown).
SortKeys = Callable[[list[bytes]], list[int | None]]


def same_rows(ours: Sequence[Sequence[Hashable]], theirs: Sequence[Sequence[Hashable]]) -> bool:
    """Return whether two results have the same rows in any order, duplicates counted."""
    return ours == theirs or Counter(map(tuple, ours)) == Counter(map(tuple, theirs))


def compare_tables(
    expected: TextTable | None, actual: TextTable | None, sort_keys: SortKeys
) -> set[Verdict]:
    """Name the ways in which two tables differ, in a format other than the default."""
    wrong = {Verdict.WRONG_RESULT}
    if not (expected and actual) or expected.fixed != actual.fixed:
        return wrong
    if len(expected.names) != len(actual.names):
        return wrong
    ways = set() if expected.names == actual.names else {Verdict.HEADER}
    if expected.rows == actual.rows:
        return ways or wrong
    reordered = _only_order_differs(expected.rows, actual.rows, sort_keys(expected.names))
    return ways | {Verdict.ORDER} if reordered else wrong


def compare_grids(expected: Grid, actual: Grid, sort_keys: SortKeys) -> set[Verdict]:
    """Name the ways in which two tables of psql's default format differ."""
    wrong = {Verdict.WRONG_RESULT}
    if expected.footer != actual.footer or len(expected.widths) != len(actual.widths):
        return wrong
    ways = set()
    # With `\x` and `\t`, a value's second line has no name beside it, and looks like a header.
    if expected.names != actual.names and expected.names[0] and actual.names[0]:
        ways.add(Verdict.HEADER)
    elif (expected.header, expected.rule) != (actual.header, actual.rule):
        return wrong
    if expected.body == actual.body:
        return ways

    ours, theirs = _columns(expected), _columns(actual)
    if ways:
        pairs = [
            _without_padding(expected, actual, index, ours[index], theirs[index])
            for index in range(len(ours))
        ]
        if None in pairs:
            return wrong
        ours, theirs = [pair[0] for pair in pairs if pair], [pair[1] for pair in pairs if pair]
        if ours == theirs:
            return ways
    elif sorted(expected.body) != sorted(actual.body):
        return wrong

    # In the wrapped format, and with old-ascii's marks, a row's further lines pass for rows.
    if expected.row_count not in (None, len(ours[0])):
        return wrong
    rows = list(zip(*ours, strict=True)), list(zip(*theirs, strict=True))
    reordered = _only_order_differs(*rows, sort_keys(expected.names))
    return ways | {Verdict.ORDER} if reordered else wrong


def _only_order_differs(
    ours: Sequence[Sequence[Value]], theirs: Sequence[Sequence[Value]], keys: list[int | None]
) -> bool:
    """Return whether the rows are the same, and each sort key has the same values in turn."""
    for key in keys:
        column = [] if key is None else [row[key] for row in ours]
        if key is None or column != [row[key] for row in theirs] or _hides_nulls(column):
            return False
    return same_rows(ours, theirs)


def _columns(grid: Grid) -> list[Column]:
    return list(zip(*grid.rows(), strict=True)) or [() for _ in grid.widths]


def _without_padding(
    expected: Grid, actual: Grid, index: int, ours: Column, theirs: Column
) -> tuple[Column, Column] | None:
    """Return both columns without the padding that a longer name brings.

    The result is None if more than that padding differs.
    """
    for one, other in ((expected, actual), (actual, expected)):
        # A column wider than its name owes that to a value, perhaps to its trailing spaces.
        if rough_width(one.names[index]) < one.widths[index] > other.widths[index]:
            return None
    is_last = index == len(expected.widths) - 1
    pair = _left_aligned(ours, is_last), _left_aligned(theirs, is_last)
    if Counter(pair[0]) == Counter(pair[1]):
        return pair
    if _fills(ours, expected.widths[index]) and _fills(theirs, actual.widths[index]):
        return _right_aligned(ours), _right_aligned(theirs)
    return None


def _left_aligned(column: Column, is_last: bool) -> Column:
    """Strip the padding on the right. The last column has none, so spaces there stay."""
    return [
        (*(line.rstrip(b" ") for line in lines), end if is_last else end.rstrip(b" "))
        for *lines, end in column
    ]


def _right_aligned(column: Column) -> Column:
    return [tuple(line.lstrip(b" ") for line in value) for value in column]


def _fills(column: Column, width: int) -> bool:
    return all(rough_width(line) == width for value in column for line in value)


def _hides_nulls(column: Column) -> bool:
    """Return whether a column may hold both NULL and '', which print alike but sort apart."""
    lines = [value[0] for value in column]
    shown = [line for line in lines if line.strip()]
    if len(lines) - len(shown) < 2:
        return False
    is_right_aligned = len(set(map(len, lines))) == 1
    return not (shown and is_right_aligned and all(map(_NUMBER.fullmatch, shown)))
