"""A diff is shown as rows of expected beside actual, in which what changed is marked."""

import re
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from pgregress.judge.table_changes import aligned
from pgregress.script.output import ROW_COUNT

# A line is a tuple of pieces, of which every second one has changed. () stands for no line.
Marked = tuple[str, ...]

_CONTEXT = 2
_SHORT_VALUE = 24
_PADDING = re.compile(" {24,}")
_RULE = re.compile("[-+]+")
_WORD = re.compile(r"(?s)\w+|.")


class RowKind(StrEnum):
    SAME = "same"
    PADDED = "padded"  # Only a column's width changed, or a column came or went.
    CHANGED = "changed"
    GAP = "gap"  # `expected` may say what is left out.


class Row(NamedTuple):
    kind: RowKind
    expected: Marked = ()
    actual: Marked = ()

    @property
    def is_row_count(self) -> bool:
        return bool(ROW_COUNT.match("".join(self.expected or self.actual).encode(errors="replace")))


GAP = Row(RowKind.GAP)


def marked_value(value: str, other: str) -> Marked:
    """Return a changed value in pieces. A short one is marked whole, and a long one by word."""
    if max(len(value), len(other)) <= _SHORT_VALUE or value == other or not other:
        return "", escape_invisible(value), ""
    words, pieces = _WORD.findall(value), [""]
    for is_same, mine, _ in aligned(words, _WORD.findall(other)):
        text = "".join(words[mine])
        if is_same:
            pieces[-1] += text
        else:
            pieces += [escape_invisible(text), ""]
    return tuple(pieces)


def fitted(row: Row, width: int) -> Row:
    """Return the row with the unchanged parts of a long line shortened. No change is cut."""

    def fit(line: Marked) -> Marked:
        if sum(map(len, line)) <= width:
            return line
        if len(line) == 1 and row.kind is RowKind.CHANGED and not _RULE.fullmatch(line[0]):
            return (_PADDING.sub("  ", line[0]),)
        pieces = list(line)
        pieces[::2] = (_PADDING.sub("  ", piece) for piece in line[::2])
        if sum(map(len, pieces)) > width:
            room = max((width - sum(map(len, line[1::2]))) // len(line[::2]), _SHORT_VALUE)
            pieces[::2] = (without_middle(piece, room) for piece in pieces[::2])
        return tuple(pieces)

    return Row(row.kind, fit(row.expected), fit(row.actual))


def without_middle(text: str, length: int) -> str:
    half = (length - 1) // 2
    return text if len(text) <= length else f"{text[:half]}…{text[-half:]}"


def escape_invisible(text: str) -> str:
    """Escape tabs, no-break spaces and the like, which would make two lines look the same."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def near_changes(rows: list[Row], from_start: bool = False) -> Iterator[Row]:
    """Yield the rows that are near a change. `from_start` also marks a gap before the first."""
    changed = (
        index
        for index, row in enumerate(rows)
        if row.kind is RowKind.CHANGED or len(row.expected) > 1 or len(row.actual) > 1
    )
    near = {index + step for index in changed for step in range(-_CONTEXT, _CONTEXT + 1)}
    previous = -1 if from_start else None
    for index, row in enumerate(rows):
        if index in near and row is not GAP:
            if previous not in (None, index - 1):
                yield GAP
            previous = index
            yield row
