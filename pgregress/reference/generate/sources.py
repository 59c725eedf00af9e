"""What can stand in a FROM clause."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

from pgregress.reference.generate import types as t
from pgregress.reference.generate.expressions import Expressions, Scope
from pgregress.reference.generate.schema import EMPTY, ITEMS, PARTS, Table
from pgregress.reference.generate.tree import Derived, Items, Literal, Node, Reference, Scan
from pgregress.reference.generate.types import Type

_TABLES = (ITEMS,) * 14 + (PARTS,) * 9 + (EMPTY,)
_JOINS = ("JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN", "CROSS JOIN")
# Each is a form, its arguments and its columns.
_FUNCTIONS = (
    ("generate_series({}, {})", (t.TINY, t.TINY), (t.TINY,)),
    ("unnest({})", (t.INTS,), (t.INT,)),
    ("unnest({}) WITH ORDINALITY", (t.INTS,), (t.INT, t.BIG)),
    ("jsonb_object_keys({})", (t.OBJECT,), (t.WORD,)),
)


@dataclass(frozen=True, slots=True)
class Source:
    node: Node
    columns: Sequence[Reference]
    # Sortable columns such that rows which agree on them agree on all. Rows that come from the
    # schema's tables alone never do agree on them.
    key: Sequence[str]

    def sortable(self) -> list[Reference]:
        return [each for each in self.columns if each.type and each.type.sortable]


class Sources:
    def __init__(self, expressions: Expressions) -> None:
        self._expressions = expressions
        self._random = expressions.random
        # No alias is used twice. Whatever the shrinker moves out of its scope is then an error,
        # never a reference to something else.
        self._aliases = count(1)

    def alias(self) -> str:
        return f"t{next(self._aliases)}"

    def table(self, table: Table | None = None, alias: str = "") -> Source:
        table = table or self._random.choice(_TABLES)
        alias = alias or self.alias()
        scan = Scan(table, alias, t.SOURCE)
        columns = [
            Reference(f"{alias}.{each.name}", each.type, scan, each) for each in table.columns
        ]
        return Source(scan, columns, [f"{alias}.id"])

    def named(
        self, form: str, children: Sequence[Node], types: Sequence[Type], feature: str
    ) -> Source:
        """A source whose columns, all sortable, are c1, c2 and so on."""
        alias = self.alias()
        node = Derived(form, children, alias, feature)
        names = [f"{alias}.c{position}" for position, _ in enumerate(types, 1)]
        columns = [Reference(name, kind, node) for name, kind in zip(names, types, strict=True)]
        return Source(node, columns, names)

    def function(self, scope: Scope) -> Source:
        form, arguments, types = self._random.choice(_FUNCTIONS)
        children = [self._expressions.value(each, scope, 1) for each in arguments]
        feature = form.format(*(each.sql for each in arguments))
        return self.named(f"{form} AS ALIAS{_column_list(types)}", children, types, feature)

    def values(self) -> Source:
        types = self._random.choices(t.SORTABLE, k=self._random.randint(1, 2))
        form = f"({', '.join(['{}'] * len(types))})"
        rows = [
            Node(form, [self._expressions.constant(each) for each in types])
            for _ in range(self._random.randint(1, 4))
        ]
        form = f"(VALUES {{}}) AS ALIAS{_column_list(types)}"
        return self.named(form, [Items(rows)], types, "VALUES")

    def join(self, left: Source, right: Source, lateral: bool = False) -> Source:
        kind = self._random.choice(("CROSS JOIN", "LEFT JOIN") if lateral else _JOINS)
        columns = [*left.columns, *right.columns]
        form = f"{{}} {kind} LATERAL {{}}" if lateral else f"{{}} {kind} {{}}"
        children = [left.node, right.node]
        if kind != "CROSS JOIN":
            form += " ON {}"
            equality = self._equality(left, right)
            # PostgreSQL can plan a FULL JOIN on nothing but an equality or a constant.
            if kind == "FULL JOIN" or (equality and not lateral and self._expressions.chance(0.7)):
                children.append(equality or Literal(t.BOOL, "true"))
            else:
                children.append(self._expressions.value(t.BOOL, Scope(columns)))
        node = Node(form, children, t.SOURCE, f"{kind} LATERAL" if lateral else kind)
        return Source(node, columns, [*left.key, *right.key])

    def _equality(self, left: Source, right: Source) -> Node | None:
        first = self._random.choice(right.sortable())
        wanted = first.type and first.type.sql
        alike = [each for each in left.columns if each.type and each.type.sql == wanted]
        return Node("{} = {}", [self._random.choice(alike), first], t.BOOL) if alike else None


def _column_list(types: Sequence[Type]) -> str:
    return f"({', '.join(f'c{position}' for position, _ in enumerate(types, 1))})"
