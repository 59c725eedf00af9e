"""This module generates statement number N of a seed, and the psql script that repeats it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import StrEnum
from random import Random

from pgregress.reference.generate.dml import DmlBuilder
from pgregress.reference.generate.schema import STOCK, FuzzColumn, FuzzTable
from pgregress.reference.generate.selects import QueryBuilder
from pgregress.reference.generate.tree import Output, Parameter, Reference, Scan, Tree
from pgregress.reference.generate.types import quoted

_ATTEMPTS = 100


class Surface(StrEnum):
    SELECT = "select"
    PREPARED = "prepared"
    DML = "dml"


@dataclass(frozen=True, slots=True)
class BoundStatement:
    """A BoundStatement is SQL with its parameters, if any, which need the extended protocol."""

    sql: str
    parameters: tuple[str | None, ...] = ()
    types: tuple[str, ...] = ()  # These are the parameters' types, if they are declared.

    @property
    def writes(self) -> bool:
        return self.sql.lstrip().upper().startswith(("INSERT", "UPDATE", "DELETE", "MERGE"))

    def script(self) -> list[str]:
        """Return the lines for psql. \\bind cannot declare a type or pass NULL, so PREPARE does."""
        if not self.parameters:
            return [f"{self.sql};"]
        values = [quoted(each) for each in self.parameters]
        if not self.types and None not in self.parameters:
            return [f"{self.sql} \\bind {' '.join(values)} \\g"]
        types = f"({', '.join(self.types)})" if self.types else ""
        return [
            f"PREPARE sample{types} AS {self.sql};",
            f"EXECUTE sample({', '.join(values)});",
            "DEALLOCATE sample;",
        ]


def sample(
    surface: Surface, seed: int, index: int, lacking: Collection[FuzzColumn] = ()
) -> Tree | None:
    """Return a seed's statement number `index`, or None if every attempt uses a `lacking` column.

    Each sample has its own random generator. Drawing one again to avoid a column that the server
    lacks therefore leaves the other samples the same on every server.
    """
    random = Random(f"{surface}/{seed}/{index}")
    prepared = surface is Surface.PREPARED
    builder = DmlBuilder if surface is Surface.DML else QueryBuilder
    for _ in range(_ATTEMPTS):
        tree = builder(random, parameters=prepared).statement()
        if prepared and not any(isinstance(each, Parameter) for each in tree.walk()):
            continue
        if not lacking or not any(each in lacking for each in columns_of(tree)):
            return tree
    return None


def statement_of(tree: Tree) -> BoundStatement:
    parameters: list[Parameter] = []
    sql = tree.sql(parameters)
    return BoundStatement(
        sql,
        tuple(each.value for each in parameters),
        tuple(each.kind.sql for each in parameters if each.declared),
    )


def columns_of(tree: Tree) -> list[FuzzColumn]:
    """Return the schema's columns that the tree uses, and the id of each table that it names."""
    columns = []
    for node in tree.walk():
        if isinstance(node, Scan):
            columns.append(node.table.columns[0])
        elif isinstance(node, Reference) and node.column:
            columns.append(node.column)
    return columns


def features_of(tree: Tree, ignored: tuple[type[Tree], ...] = ()) -> frozenset[str]:
    return frozenset(n.feature for n in tree.walk() if n.feature and not isinstance(n, ignored))


def reported_features(tree: Tree, values_differ: bool) -> frozenset[str]:
    """Return the features by which a shrunk sample is reported.

    Most samples read a table and all have output, so those features count only if no other is left.
    """
    constructs = features_of(tree, ignored=(Output, Scan))
    return constructs or features_of(tree, ignored=() if values_differ else (Output,))


def script_for(statement: BoundStatement, tables: Sequence[FuzzTable]) -> tuple[list[str], int]:
    """Return a psql script, and the index of the statement's first line in it.

    The script creates `tables`, runs the statement, prints all that is compared, and drops them.
    """
    setup = [f"{sql};" for table in tables for sql in (table.create(), *table.fill())]
    lines = setup + statement.script()
    if statement.writes:
        lines.append("\\echo :ROW_COUNT")
        lines += [f"{table.read()};" for table in tables if table.name == STOCK.name]
    return lines + [f"{table.drop()};" for table in tables], len(setup)
