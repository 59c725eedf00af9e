"""This module defines the tables that generated statements use. No seed changes their rows."""

import re
from collections.abc import Collection
from random import Random

from msgspec import Struct
from msgspec.structs import replace

from pgregress.reference.generate import types as t
from pgregress.reference.generate.types import Type, quoted

_PREFIX = "fz_"  # It begins every table's name, and nothing else in a statement.
_TABLE_NAME = re.compile(rf"\b(?={_PREFIX}\w+\b(?!\.))")


def qualified(sql: str, schema: str) -> str:
    """Return `sql` with its tables in `schema`, if given. A server may ignore search_path."""
    return _TABLE_NAME.sub(f"{schema}.", sql) if schema else sql


class FuzzColumn(Struct, frozen=True, eq=False):
    name: str
    type: Type
    cells: tuple[str | None, ...]
    constraint: str = ""


class FuzzTable(Struct, frozen=True):
    name: str
    columns: tuple[FuzzColumn, ...]  # The first is `id`, which numbers the rows from 1.

    @property
    def size(self) -> int:
        return len(self.columns[0].cells)

    def only(self, wanted: Collection[FuzzColumn]) -> "FuzzTable":
        """Return the table with only its id and the wanted columns."""
        key, *others = self.columns
        return replace(self, columns=(key, *(each for each in others if each in wanted)))

    def create(self) -> str:
        columns = (f"{each.name} {each.type.sql} {each.constraint}" for each in self.columns)
        return f"CREATE TABLE {self.name} ({', '.join(map(str.rstrip, columns))})"

    def fill(self) -> list[str]:
        cells = ([_cell(each, cell) for cell in each.cells] for each in self.columns)
        rows = ", ".join(f"({', '.join(row)})" for row in zip(*cells, strict=True))
        return [f"INSERT INTO {self.name} VALUES {rows}"] if rows else []

    def read(self) -> str:
        names = ", ".join(each.name for each in self.columns)
        return f"SELECT {names} FROM {self.name} ORDER BY id"

    def drop(self) -> str:
        return f"DROP TABLE {self.name}"


def _cell(column: FuzzColumn, value: str | None) -> str:
    return value if value is not None and column.type.bare else quoted(value)


def _table(name: str, size: int, constraints: dict[str, str], /, **types: Type) -> FuzzTable:
    name = _PREFIX + name
    ids = tuple(str(row + 1) for row in range(size))
    columns = [FuzzColumn("id", t.SMALL, ids, constraints.get("id", ""))]
    for column, kind in types.items():
        constraint = constraints.get(column, "")
        values = kind.values if "NOT NULL" in constraint else (None, *kind.values)
        cells = [values[row % len(values)] for row in range(size)]
        Random(f"{name}.{column}").shuffle(cells)
        columns.append(FuzzColumn(column, kind, tuple(cells), constraint))
    return FuzzTable(name, tuple(columns))


# fmt: off
ITEMS = _table(
    "items", 12, {}, kind=t.TINY, qty=t.SMALL, i2=t.SHORT, i4=t.INT, i8=t.BIG, price=t.PRICE,
    ratio=t.NUMERIC, weight=t.FLOAT, flag=t.BOOL, word=t.WORD, title=t.ASCII, note=t.TEXT,
    born=t.DATE, seen=t.TIMESTAMP, span=t.INTERVAL, nums=t.INTS, doc=t.JSONB, props=t.OBJECT,
)
PARTS = _table(
    "parts", 7, {}, kind=t.TINY, qty=t.SMALL, price=t.PRICE, flag=t.BOOL, word=t.WORD, born=t.DATE
)
EMPTY = _table("empty", 0, {}, kind=t.TINY, qty=t.SMALL, word=t.WORD)
# This is the only table that statements change.
STOCK = _table(
    "stock", 6,
    {"id": "PRIMARY KEY", "kind": "CHECK (kind <= 5)", "word": "DEFAULT 'be' NOT NULL",
     "qty": "DEFAULT 10"},
    kind=t.TINY, qty=t.INT, price=t.PRICE, flag=t.BOOL, word=t.WORD, note=t.TEXT,
)
# fmt: on
TABLES = (ITEMS, PARTS, EMPTY, STOCK)
