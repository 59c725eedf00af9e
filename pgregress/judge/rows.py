"""Compares two tables. A lesser verdict is given only where the text proves it."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from pgregress.model.verdicts import Verdict
from pgregress.script.output import Grid, rough_width

_NUMBER = re.compile(rb" *-?\d[\d.,]* ?")

Value = tuple[bytes, ...]  # its lines
Column = Sequence[Value]
# Given the column names: the column of each ORDER BY key (None for one that is not shown).
SortKeys = Callable[[list[bytes]], list[int | None]]


def compare_grids(expected: Grid, actual: Grid, sort_keys: SortKeys) -> set[Verdict]:
    wrong = {Verdict.WRONG_RESULT}
    if expected.footer != actual.footer or len(expected.widths) != len(actual.widths):
        return wrong
    ways = set()
    if expected.names != actual.names:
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

    if Counter(zip(*ours, strict=True)) != Counter(zip(*theirs, strict=True)):
        return wrong
    # In the wrapped format, and with old-ascii's marks, a row's further lines pass for rows.
    if expected.row_count not in (None, len(ours[0])):
        return wrong
    keys = sort_keys(expected.names)
    return ways | {Verdict.ORDER} if only_ties_moved(ours, theirs, keys) else wrong


def only_ties_moved(ours: list[Column], theirs: list[Column], keys: list[int | None]) -> bool:
    """For the same rows: whether every key runs through the same values on both sides."""
    return all(
        key is not None and ours[key] == theirs[key] and not _hides_nulls(ours[key]) for key in keys
    )


def _columns(grid: Grid) -> list[Column]:
    return list(zip(*grid.rows(), strict=True)) or [() for _ in grid.widths]


def _without_padding(
    expected: Grid, actual: Grid, index: int, ours: Column, theirs: Column
) -> tuple[Column, Column] | None:
    """Both columns less the padding that a longer name brings; None if more than that differs."""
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
    """A value's closing line has no padding in the last column: spaces there are its own."""
    return [
        (*(line.rstrip(b" ") for line in lines), end if is_last else end.rstrip(b" "))
        for *lines, end in column
    ]


def _right_aligned(column: Column) -> Column:
    return [tuple(line.lstrip(b" ") for line in value) for value in column]


def _fills(column: Column, width: int) -> bool:
    return all(rough_width(line) == width for value in column for line in value)


def _hides_nulls(column: Column) -> bool:
    """NULL and '' look alike yet sort apart. Only a column of numbers cannot hold both."""
    lines = [value[0] for value in column]
    shown = [line for line in lines if line.strip()]
    if len(lines) - len(shown) < 2:
        return False
    is_right_aligned = len(set(map(len, lines))) == 1
    return not (shown and is_right_aligned and all(map(_NUMBER.fullmatch, shown)))
