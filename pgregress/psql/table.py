"""A result ready to print, apart from where it came from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

# The types that are right-aligned: the integers, oid, xid, cid, the floats, money, numeric, xid8.
NUMERIC_TYPES = frozenset({20, 21, 23, 26, 28, 29, 700, 701, 790, 1700, 5069})


@dataclass(slots=True)
class Table:
    headers: Sequence[bytes]
    rows: Sequence[Sequence[bytes | None]]  # None is NULL
    numeric: Sequence[bool]  # per column: right-aligned
    title: bytes | None = None  # None leaves the title that \pset gave
    footers: Sequence[bytes] | None = None  # None gives the row count
    localised: bool = True  # whether \pset numericlocale applies


class Chunk(NamedTuple):
    """Where a table stands in a result that is printed piece by piece (FETCH_COUNT)."""

    first: bool
    last: bool
    rows_before: int
    to_stdout: bool = True  # False under \o or \g with a target


WHOLE = Chunk(first=True, last=True, rows_before=0)
