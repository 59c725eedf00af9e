"""This module builds the parts of random statements: expressions and FROM items."""

from collections.abc import Callable, Mapping, Sequence
from itertools import count
from random import Random

from msgspec import Struct

from pgregress.reference.generate import types as t
from pgregress.reference.generate.operations import TOTAL, families
from pgregress.reference.generate.schema import EMPTY, ITEMS, PARTS, FuzzTable
from pgregress.reference.generate.tree import (
    Derived,
    Items,
    Literal,
    Parameter,
    Reference,
    Scan,
    Tree,
)
from pgregress.reference.generate.types import Type

_RICH = 14  # A type with fewer operations than this is more often a column or a constant.
_TABLES = (ITEMS,) * 14 + (PARTS,) * 9 + (EMPTY,)
_JOINS = ("JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN", "CROSS JOIN")
# Each set-returning function has a form, argument types and column types.
_FUNCTIONS = (
    ("generate_series({}, {})", (t.TINY, t.TINY), (t.TINY,)),
    ("unnest({})", (t.INTS,), (t.INT,)),
    ("unnest({}) WITH ORDINALITY", (t.INTS,), (t.INT, t.BIG)),
    ("jsonb_object_keys({})", (t.OBJECT,), (t.WORD,)),
)


class Scope(Struct, frozen=True):
    """A Scope holds what an expression may refer to."""

    values: Sequence[Tree] = ()  # These are columns or, after grouping, keys and aggregates.
    subquery: "Callable[[Type, Scope], Tree] | None" = None  # It is None where none is allowed.


class FromItem(Struct, frozen=True):
    node: Tree
    columns: Sequence[Reference]
    # Rows that are equal in these sortable columns are equal in all columns. If the item reads
    # only the schema's tables, no two rows are equal in them.
    key: Sequence[str]

    def sortable(self) -> list[Reference]:
        return [each for each in self.columns if each.type and each.type.sortable]


class ClauseBuilder:
    def __init__(self, random: Random, parameters: bool) -> None:
        self.random = random
        self._parameters = parameters
        self._declared = parameters and self.chance(0.5)
        # No alias is used twice. A reference that the shrinker moves out of its scope is then an
        # error, and never refers to something else.
        self._aliases = (f"t{number}" for number in count(1))

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def one_of(self, weights: Mapping[Callable[[], Tree], int]) -> Tree:
        """Call one of the functions, chosen at random by weight, and return its tree."""
        return self.random.choices(list(weights), list(weights.values()))[0]()

    def value(self, wanted: Type, scope: Scope, depth: int = 2) -> Tree:
        """Return an expression that raises no error, whatever values are in scope."""
        if depth and scope.subquery and self.chance(0.06):
            return scope.subquery(wanted, scope)
        # A type with few operations of its own would otherwise be all CASE and coalesce.
        variety = min(1, len(families(TOTAL, wanted)) / _RICH)
        if depth and self.chance((0.3 + 0.25 * depth) * variety):
            return self.call(TOTAL, wanted, scope, depth - 1)
        if self.chance(0.7):
            fitting = [each for each in scope.values if each.type and each.type.fits(wanted)]
            if fitting:
                return self.random.choice(fitting)
        return self.constant(wanted)

    def call(self, table: str, wanted: Type | None, scope: Scope, depth: int) -> Tree:
        """Return an operation from `table`, whose arguments nest at most `depth` deep."""
        operation = self.random.choice(self.random.choice(families(table, wanted)))
        arguments = [self.value(each, scope, depth) for each in operation.arguments]
        return Tree(operation.form, arguments, operation.result, operation.feature)

    def constant(self, kind: Type) -> Tree:
        value = None if self.chance(0.1) else self.random.choice(kind.values + kind.edges)
        if self._parameters and self.chance(0.7):
            return Parameter(kind, value, self._declared)
        return Literal(kind, value)

    def table(self, table: FuzzTable | None = None, alias: str = "") -> FromItem:
        table = table or self.random.choice(_TABLES)
        alias = alias or next(self._aliases)
        scan = Scan(table, alias, t.SOURCE)
        columns = [
            Reference(f"{alias}.{each.name}", each.type, scan, each) for each in table.columns
        ]
        return FromItem(scan, columns, [f"{alias}.id"])

    def named(
        self, form: str, children: Sequence[Tree], types: Sequence[Type], feature: str
    ) -> FromItem:
        """Return a FROM item whose columns are named c1, c2 and so on. All must be sortable."""
        alias = next(self._aliases)
        node = Derived(form, children, alias, feature)
        names = [f"{alias}.c{position}" for position, _ in enumerate(types, 1)]
        columns = [Reference(name, kind, node) for name, kind in zip(names, types, strict=True)]
        return FromItem(node, columns, names)

    def function(self, outer: Sequence[Tree]) -> FromItem:
        form, arguments, types = self.random.choice(_FUNCTIONS)
        children = [self.value(each, Scope(outer), 1) for each in arguments]
        feature = form.format(*(each.sql for each in arguments))
        return self.named(f"{form} AS ALIAS{_column_list(types)}", children, types, feature)

    def values_list(self) -> FromItem:
        types = self.random.choices(t.SORTABLE, k=self.random.randint(1, 2))
        form = f"({', '.join(['{}'] * len(types))})"
        rows = [
            Tree(form, [self.constant(each) for each in types])
            for _ in range(self.random.randint(1, 4))
        ]
        form = f"(VALUES {{}}) AS ALIAS{_column_list(types)}"
        return self.named(form, [Items(rows)], types, "VALUES")

    def join(self, left: FromItem, right: FromItem, lateral: bool = False) -> FromItem:
        kind = self.random.choice(("CROSS JOIN", "LEFT JOIN") if lateral else _JOINS)
        columns = [*left.columns, *right.columns]
        form = f"{{}} {kind} LATERAL {{}}" if lateral else f"{{}} {kind} {{}}"
        children = [left.node, right.node]
        if kind != "CROSS JOIN":
            form += " ON {}"
            equality = self._equality(left, right)
            # PostgreSQL can plan a FULL JOIN on nothing but an equality or a constant.
            if kind == "FULL JOIN" or (equality and not lateral and self.chance(0.7)):
                children.append(equality or Literal(t.BOOL, "true"))
            else:
                children.append(self.value(t.BOOL, Scope(columns)))
        node = Tree(form, children, t.SOURCE, f"{kind} LATERAL" if lateral else kind)
        return FromItem(node, columns, [*left.key, *right.key])

    def _equality(self, left: FromItem, right: FromItem) -> Tree | None:
        first = self.random.choice(right.sortable())
        wanted = first.type and first.type.sql
        alike = [each for each in left.columns if each.type and each.type.sql == wanted]
        return Tree("{} = {}", [self.random.choice(alike), first], t.BOOL) if alike else None


def _column_list(types: Sequence[Type]) -> str:
    return f"({', '.join(f'c{position}' for position, _ in enumerate(types, 1))})"
