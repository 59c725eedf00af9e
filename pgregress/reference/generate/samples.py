"""This module generates statement number N of a seed, and the psql script that repeats it."""

import re
from collections.abc import Collection, Sequence
from enum import StrEnum
from random import Random

from msgspec import Struct

from pgregress.model.options import Protocol
from pgregress.reference.generate.dml import DmlBuilder
from pgregress.reference.generate.schema import STOCK, FuzzColumn, FuzzTable
from pgregress.reference.generate.selects import QueryBuilder
from pgregress.reference.generate.tree import Output, Parameter, Reference, Scan, Tree
from pgregress.reference.generate.types import OIDS, quoted

_ATTEMPTS = 100


class Surface(StrEnum):
    SELECT = "select"
    PREPARED = "prepared"
    DML = "dml"


class BoundStatement(Struct, frozen=True):
    """A BoundStatement is SQL with its parameters, if any, which need the extended protocol."""

    sql: str
    parameters: tuple[str | None, ...] = ()
    types: tuple[str, ...] = ()  # These are the parameters' types, if they are declared.
    protocol: Protocol = Protocol.SIMPLE  # This is the least that it is sent with.

    @property
    def writes(self) -> bool:
        return self.sql.lstrip().upper().startswith(("INSERT", "UPDATE", "DELETE", "MERGE"))

    @property
    def is_simple(self) -> bool:
        return self.protocol is Protocol.SIMPLE and not self.parameters

    def script(self) -> list[str]:
        """Return the lines that send it in the same way. The first may be beyond a real psql."""
        if self.is_simple:
            return [f"{self.sql};"]
        types = ",".join(str(OIDS[each]) for each in self.types)
        nulls = ",".join(str(n) for n, each in enumerate(self.parameters, 1) if each is None)
        wishes = [f"{name}={each}" for name, each in (("types", types), ("nulls", nulls)) if each]
        wishes += ["binary"] if self.protocol is Protocol.BINARY else []
        values = (quoted(each or "").replace("\\", "\\\\") for each in self.parameters)
        line = " ".join([self.sql, "\\bind", *values, "\\g"])
        return [f"\\set PGREGRESS_BIND '{' '.join(wishes)}'", line] if wishes else [line]

    def for_psql(self) -> "BoundStatement":
        """Return the nearest statement that psql can bind: with casts, and NULLs in its text."""
        kept: list[str | None] = []

        def written(parameter: re.Match[str]) -> str:
            at = int(parameter[1]) - 1
            cast = f"::{self.types[at]}" if self.types else ""
            if self.parameters[at] is None:
                return f"NULL{cast}"
            kept.append(self.parameters[at])
            return f"${len(kept)}{cast}"

        sql = re.sub(r"\$(\d+)", written, self.sql) if self.parameters else self.sql
        protocol = Protocol.SIMPLE if self.is_simple or kept else Protocol.EXTENDED
        return BoundStatement(sql, tuple(kept), (), protocol)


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


def statement_of(tree: Tree, protocol: Protocol = Protocol.SIMPLE) -> BoundStatement:
    parameters: list[Parameter] = []
    sql = tree.sql(parameters)
    return BoundStatement(
        sql,
        tuple(each.value for each in parameters),
        tuple(each.kind.sql for each in parameters if each.declared),
        protocol,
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


def features_of(tree: Tree) -> frozenset[str]:
    """Return every name under which a finding in this tree could be reported."""
    parameters = (each for each in tree.walk() if isinstance(each, Parameter))
    return _constructs(tree).union(*(parameter_traits(each) for each in parameters))


def parameter_traits(parameter: Parameter) -> dict[str, tuple[str | None, bool]]:
    """Return what it shares with parameters of any type, each with a value and declaration."""
    traits: dict[str, tuple[str | None, bool]] = {"any parameter": ("0", False)}
    if parameter.declared:
        traits["any declared parameter"] = "0", True
    if parameter.value is None:
        traits["any NULL parameter"] = None, parameter.declared
    return traits


def _constructs(tree: Tree, ignored: tuple[type[Tree], ...] = ()) -> frozenset[str]:
    return frozenset(n.feature for n in tree.walk() if n.feature and not isinstance(n, ignored))


def reported_features(tree: Tree, values_differ: bool) -> frozenset[str]:
    """Return the features by which a shrunk sample is reported.

    Most samples read a table and all have output, so those features count only if no other is left.
    """
    constructs = _constructs(tree, ignored=(Output, Scan))
    return constructs or _constructs(tree, ignored=() if values_differ else (Output,))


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
