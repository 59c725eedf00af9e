"""This module defines the table that queries and describe commands hand to the print formats."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

# The types that are right-aligned: the integers, oid, xid, cid, the floats, money, numeric, xid8.
NUMERIC_TYPES = frozenset({20, 21, 23, 26, 28, 29, 700, 701, 790, 1700, 5069})


@dataclass(slots=True)
class Table:
    headers: Sequence[bytes]
    rows: Sequence[Sequence[bytes | None]]  # None is NULL
    numeric: Sequence[bool]  # whether each column is right-aligned
    title: bytes | None = None  # None keeps the title that \pset set
    footers: Sequence[bytes] | None = None  # None prints the row count
    localised: bool = True  # whether \pset numericlocale applies


class Chunk(NamedTuple):
    """A Chunk says where a table belongs in a result that FETCH_COUNT prints in pieces."""

    first: bool
    last: bool
    rows_before: int
    to_stdout: bool = True  # False when \o or \g sends the output elsewhere


WHOLE = Chunk(first=True, last=True, rows_before=0)
