"""This module writes a query's rows as a file does, and compares them with the file's lines.

SQLite's runner formats each value by its column's letter, and gives it a line. sqllogictest-rs
keeps the server's text, and gives each row a line. A file does not say which it was written for,
so a result matches if it does under either.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from hashlib import md5
from itertools import chain

from pgregress.kinds.sqllogictest.records import Record, SortMode
from pgregress.model.transcript import Row

IGNORE = b"<slt:ignore>"
EMPTY = b"(empty)"

Values = tuple[bytes, ...]  # Those of one row, or of one line.
Table = list[Values]

_HASH = re.compile(rb"\s*[0-9]+ values hashing to [0-9a-f]{32}\s*")
_COMMENT = re.compile(rb"#(?:[\s#-]|$)")  # Any other line that starts with # may be a value.
_NUMBER = re.compile(rb"\s*[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?\s*")
_TRUTH = {b"t": b"1", b"f": b"0"}
_PRINTABLE = bytes(byte if 32 <= byte < 127 else ord("@") for byte in range(256))


def as_sent(rows: Sequence[Row]) -> Table:
    """Return the rows with a word for each NULL and each empty string."""
    return [
        row if all(row) else tuple([b"NULL" if cell is None else cell or EMPTY for cell in row])  # type: ignore[misc]
        for row in map(tuple, rows)
    ]


def as_typed(table: Table, types: bytes) -> Table:
    """Return the values as SQLite's runner formats them, if each column has a type letter."""
    if not table or len(types) != len(table[0]):
        return table
    return [tuple(map(_formatted, row, types)) for row in table]


def _formatted(value: bytes, letter: int) -> bytes:
    if letter in b"IR" and _NUMBER.fullmatch(number := _TRUTH.get(value, value)):
        with suppress(ValueError):  # It has thousands of digits.
            is_real = letter == ord("R")
            return b"%.3f" % float(number) if is_real else b"%d" % int(Decimal(number.decode()))
    return value.translate(_PRINTABLE)


def in_order(table: Table, mode: SortMode) -> Table:
    if mode is SortMode.VALUES:
        return [(value,) for value in sorted(chain.from_iterable(table))]
    return sorted(table) if mode is SortMode.ROWS else table


def hash_line(table: Table) -> bytes:
    values = [*chain.from_iterable(table), b""]
    hashed = md5(b"\n".join(values), usedforsecurity=False).hexdigest()
    return b"%d values hashing to %b" % (len(values) - 1, hashed.encode())


def is_hash(lines: Sequence[bytes]) -> bool:
    return len(lines) == 1 and _HASH.fullmatch(lines[0]) is not None


def is_comment(line: bytes) -> bool:
    return _COMMENT.match(line) is not None


def line_of(values: Values) -> bytes:
    """Return the values on one line, which never reads as a blank line or as a comment."""
    line = b" ".join(value if value.strip() else EMPTY for value in values)
    line = line.replace(b"\n", b" ").replace(b"\r", b" ").rstrip() or EMPTY
    return b" " + line if is_comment(line) else line


def fits_loosely(line: bytes, values: Values) -> bool:
    """Return whether a line of the file stands for these values, whatever the white space."""
    text = b" ".join(line_of(values).split())
    first, *later = b" ".join(line.split()).split(IGNORE)
    if not later:
        return text == first
    position, end = len(first), len(text) - len(later[-1])
    for piece in later[:-1]:
        if (found := text.find(piece, position, end)) < 0:
            return False
        position = found + len(piece)
    return position <= end and text.startswith(first) and text.endswith(later[-1])


def fits(line: bytes, values: Values) -> bool:
    """Return whether a line fits loosely, and also has the spaces that lie inside each value."""
    pieces = (piece.strip() for value in values for piece in value.split(b"\n"))
    return fits_loosely(line, values) and (IGNORE in line or all(each in line for each in pieces))


class Readings:
    """Readings holds a query's rows, and tries each way in which a file may have written them."""

    def __init__(self, record: Record, table: Table, columns: int) -> None:
        self._record, self._table, self._columns = record, table, columns

    def match(self, lines: list[bytes], fit: Callable[[bytes, Values], bool] = fits) -> bool:
        hashed = is_hash(lines)
        for table in self._layouts(hashed):
            if hashed:
                if lines[0].strip() == hash_line(table):
                    return True
            elif len(lines) == len(table) and (
                lines == list(map(b" ".join, table)) or all(map(fit, lines, table))
            ):
                return True
        return False

    def match_in_another_order(self, lines: list[bytes]) -> bool:
        for table in self._layouts(hashed=False):
            size = len(table) // max(len(self._table), 1)  # The lines that one row takes.
            if size and len(lines) == len(table):
                ours, theirs = (
                    Counter(zip(*[(b" ".join(line.split()) for line in side)] * size, strict=False))
                    for side in (lines, map(line_of, table))
                )
                if ours == theirs:
                    return True
        return False

    def _layouts(self, hashed: bool) -> Iterator[Table]:
        """Yield the lines of each reading, the cheapest first."""
        controls, types = self._record.controls, self._record.types
        # sqllogictest-rs counts no letters, but only whole rows can show that a column is missing.
        has_letters = len(types) == self._columns or not types
        by_value = hashed or controls.sort is SortMode.VALUES or controls.row_to_a_line is False
        if not has_letters and (by_value or len(types) > self._columns):
            return
        for typed in (False, True) if types and has_letters else (False,):
            table = in_order(as_typed(self._table, types) if typed else self._table, controls.sort)
            if hashed or controls.row_to_a_line is not False:
                yield table
            if not hashed and has_letters and not controls.row_to_a_line:
                yield list(zip(chain.from_iterable(table)))
