"""A result ready to print, apart from where it came from."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(slots=True)
class Table:
    headers: Sequence[bytes]
    rows: Sequence[Sequence[bytes | None]]  # None is NULL
    numeric: Sequence[bool]  # per column: right-aligned
    title: bytes | None = None  # None leaves the title that \pset gave
    footers: Sequence[bytes] | None = None  # None gives the row count
