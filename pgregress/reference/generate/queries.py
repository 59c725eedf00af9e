"""Random queries that have only one right answer."""

from collections.abc import Sequence

from pgregress.reference.generate import types as t
from pgregress.reference.generate.expressions import Expressions, Scope
from pgregress.reference.generate.operations import (
    AGGREGATES,
    FALLIBLE,
    OVER_PEERS,
    OVER_ROWS,
    TOTAL,
    families,
)
from pgregress.reference.generate.schema import ITEMS, PARTS
from pgregress.reference.generate.sources import Source, Sources
from pgregress.reference.generate.tree import ABSENT, Items, Node, Reference, optional, outputs_of
from pgregress.reference.generate.types import Type

_DIRECTIONS = ("", "", " DESC", " NULLS FIRST", " DESC NULLS LAST")
_LIMITS = (" LIMIT 1", " LIMIT 3", " LIMIT 5", " LIMIT 4 OFFSET 1", " FETCH FIRST 2 ROWS ONLY")
_GROUPINGS = ("{}",) * 5 + ("ROLLUP ({})", "CUBE ({})", "GROUPING SETS ({}, ())")
_SET_OPERATIONS = ("UNION", "UNION ALL", "INTERSECT", "INTERSECT ALL", "EXCEPT", "EXCEPT ALL")
_QUANTIFIERS = ("IN", "NOT IN", "< ANY", ">= ALL")
_PEER_FRAMES = (
    "",
    " RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING",
    " GROUPS BETWEEN 1 PRECEDING AND CURRENT ROW",
    " RANGE UNBOUNDED PRECEDING EXCLUDE GROUP",
)
_ROW_FRAMES = (
    "",
    " ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING",
    " ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING",
    " ROWS 2 PRECEDING EXCLUDE CURRENT ROW",
)
# Each has one mistake, which a server must report whatever its plan.
_MISTAKES = (
    "SELECT missing FROM {}",
    "SELECT id, count(*) FROM {}",
    "SELECT id FROM {} WHERE count(*) > 0",
    "SELECT id FROM {} WHERE id",
    "SELECT missing(id) FROM {}",
    "SELECT id FROM {} ORDER BY 2",
    "SELECT id FROM {} UNION SELECT 1, 2",
    "SELECT id FROM {} LIMIT -1",
    "SELECT id FROM {} CROSS JOIN (SELECT 1 AS id) AS other",
    "SELECT (SELECT id FROM {}) AS c1",
)
# Sources and subqueries that hold a query, in one statement. More cost time and find nothing new.
_NESTING = 3


class Queries:
    def __init__(self, expressions: Expressions) -> None:
        self._expressions = expressions
        self._random = expressions.random
        self._chance = expressions.chance
        self._nesting = _NESTING
        self.sources = Sources(expressions)

    def statement(self) -> Node:
        shapes = {
            self._scalar: 18,
            self._fallible: 16,
            self._mistake: 1,
            self._plain: 23,
            self._distinct: 4,
            self._distinct_on: 4,
            self._grouped: 13,
            self._windowed: 8,
            self._set_operation: 6,
            self._common_table: 4,
            self._recursive: 3,
        }
        return self._expressions.one_of(shapes)

    def scope(self, columns: Sequence[Node]) -> Scope:
        return Scope(columns, self._subquery if self._nesting > 0 else None)

    def where(self, scope: Scope, probability: float = 0.45) -> Node:
        if not self._chance(probability):
            return ABSENT
        return optional(" WHERE {}", self._expressions.value(t.BOOL, scope), feature="WHERE")

    def outputs(self, types: Sequence[Type], scope: Scope, depth: int = 2) -> Node:
        return outputs_of([self._expressions.value(each, scope, depth) for each in types])

    def some(self, types: Sequence[Type], most: int = 3) -> list[Type]:
        return self._random.choices(types, k=self._random.randint(1, most))

    # Whole statements.

    def _scalar(self) -> Node:
        """Any operations, each as often as another. Two tables give every pair of arguments."""
        tables = [self.sources.table(ITEMS) for _ in range(self._random.choice((0, 1, 2)))]
        scope = self.scope([column for each in tables for column in each.columns])
        calls = [
            self._expressions.call(TOTAL, None, scope, int(self._chance(0.3))) for _ in range(4)
        ]
        sources = Items([each.node for each in tables], " FROM {}", least=0)
        return Node("SELECT {}{}", [outputs_of(calls), sources], t.QUERY)

    def _fallible(self) -> Node:
        """One operation that may fail, on one row: no order of evaluation can change the error."""
        source = self.sources.table(ITEMS) if self._chance(0.3) else None
        scope = Scope(source.columns if source else ())
        call = self._expressions.call(FALLIBLE, None, scope, int(self._chance(0.3)))
        row = ABSENT
        if source:
            form = f" FROM {{}} WHERE {source.key[0]} = {self._random.randint(1, ITEMS.size)}"
            row = optional(form, source.node.pinned())
        return Node("SELECT {}{}", [outputs_of([call.pinned()]), row])

    def _mistake(self) -> Node:
        form = self._random.choice(_MISTAKES)
        return Node(form, [self.sources.table(PARTS).node.pinned()], feature=form.format("table"))

    def _plain(self) -> Node:
        return self._select(self.some(t.ANY), self._from(), ordered=self._chance(0.4))

    def _distinct(self) -> Node:
        ordered = self._chance(0.4)
        types = self.some(t.SORTABLE if ordered else t.EXACT, 2)
        query = self._select(types, self._from())
        query = Node(
            query.form.replace("SELECT", "SELECT DISTINCT"), query.children, t.QUERY, "DISTINCT"
        )
        return self._by_position(query, types) if ordered else query

    def _distinct_on(self) -> Node:
        source = self._from()
        query = self._select(self.some(t.ANY), source)
        key = self._sort_column(source)
        form = (
            f"SELECT DISTINCT ON ({{3}}) {{0}}{{1}}{{2}} ORDER BY {{3}}, {self._sorted(source.key)}"
        )
        return Node(form, [*query.children[:3], key], t.QUERY, "DISTINCT ON")

    def _grouped(self) -> Node:
        query, types = self._aggregation(())
        sortable = all(each.sortable for each in types)
        return self._by_position(query, types) if sortable and self._chance(0.5) else query

    def _windowed(self) -> Node:
        source = self.sources.table()
        if self._chance(0.2):
            source = self.sources.join(source, self.sources.table(PARTS))
        calls = [self._window(source) for _ in range(self._random.randint(1, 2))]
        values = [source.columns[0], *calls]
        outputs = outputs_of(values)
        where = self.where(Scope(source.columns), 0.25)
        return Node("SELECT {} FROM {}{}", [outputs, source.node, where], t.QUERY)

    def _set_operation(self) -> Node:
        ordered = self._chance(0.4)
        types = self.some(t.SORTABLE if ordered else t.EXACT, 2)
        query = self._combined(types, ())
        return self._by_position(query, types) if ordered else query

    def _common_table(self) -> Node:
        body, types = self._derived_query(())
        source = self.sources.named("w AS ALIAS", (), types, "")
        if self._chance(0.5):
            source = self.sources.join(source, self.sources.named("w AS ALIAS", (), types, ""))
        main = self._select(self.some(t.ANY), source, ordered=self._chance(0.3))
        hint = self._random.choice(("", "", "MATERIALIZED ", "NOT MATERIALIZED "))
        return Node(f"WITH w AS {hint}({{}}) {{}}", [body, main], feature=f"WITH {hint}".strip())

    def _recursive(self) -> Node:
        if self._chance(0.3):
            return self._reachable()
        kind = self._random.choice((t.SMALL, t.INT, t.BIG, t.WORD, t.BOOL, t.DATE))
        previous = [Reference("w.c1", t.TINY, None), Reference("w.c2", kind, None)]
        start = self._expressions.constant(kind)
        step = self._expressions.value(kind, Scope(previous), 1)
        source = self.sources.named("w AS ALIAS", (), (t.TINY, kind), "")
        main = self._select([kind, *self.some(t.ANY, 1)], source, ordered=self._chance(0.3))
        union = self._random.choice(("UNION", "UNION ALL"))
        form = (
            f"WITH RECURSIVE w(c1, c2) AS (SELECT 1, {{}} {union} "
            f"SELECT w.c1 + 1, {{}} FROM w WHERE w.c1 < {self._random.randint(1, 5)}) {{}}"
        )
        return Node(form, [start, step, main], feature="WITH RECURSIVE")

    def _reachable(self) -> Node:
        """A walk over a graph with cycles, which only UNION's removal of duplicates ends."""
        edges = self.sources.table()
        targets = [each for each in edges.columns if each.type and each.type.fits(t.SMALL)]
        form = (
            "WITH RECURSIVE w(c1) AS (SELECT {} UNION "
            f"SELECT {{}} FROM w JOIN {{}} ON {edges.key[0]} = w.c1) SELECT c1 FROM w"
        )
        children = [self._expressions.constant(t.TINY), self._random.choice(targets), edges.node]
        return Node(form, children, feature="WITH RECURSIVE")

    # Their parts.

    def _select(
        self,
        types: Sequence[Type],
        source: Source,
        outer: Sequence[Node] = (),
        ordered: bool = False,
        depth: int = 2,
    ) -> Node:
        scope = self.scope([*source.columns, *outer])
        order = ABSENT
        if ordered:
            leading = Node(f"{{}}{self._random.choice(_DIRECTIONS)}", [self._sort_column(source)])
            order = self._order(Items([leading], "{}, ", least=0), source.key)
        children = [
            self.outputs(types, scope, depth),
            optional(" FROM {}", source.node),
            self.where(scope),
            order,
        ]
        return Node("SELECT {}{}{}{}", children, t.QUERY)

    def _aggregation(self, outer: Sequence[Node]) -> tuple[Node, list[Type]]:
        source = self._from(outer)
        exact = [each for each in source.columns if each.type and each.type.exact]
        keys = self._random.sample(exact, min(len(exact), self._random.randint(0, 2)))
        # Arguments use no outer column: the aggregate would then belong to the outer query.
        aggregates = [
            self._expressions.call(AGGREGATES, None, Scope(source.columns), depth)
            for depth in self._random.choices((0, 0, 1), k=self._random.randint(1, 4))
        ]
        values = [*keys, *aggregates]
        grouping = self._random.choice(_GROUPINGS)
        group_by = having = ABSENT
        if keys:
            feature = f"GROUP BY {grouping.partition(' (')[0].strip('{}')}".strip()
            pinned = Items([each.pinned() for each in keys])
            group_by = optional(f" GROUP BY {grouping}", pinned, feature=feature)
        if self._chance(0.25):
            condition = self._expressions.value(t.BOOL, Scope(values))
            having = optional(" HAVING {}", condition, feature="HAVING")
        outputs = outputs_of(values)
        where = self.where(self.scope([*source.columns, *outer]), 0.3)
        children = [outputs, source.node, where, group_by, having]
        query = Node("SELECT {} FROM {}{}{}{}", children, t.QUERY)
        return query, [each.type for each in values if each.type]

    def _combined(self, types: Sequence[Type], outer: Sequence[Node]) -> Node:
        operation = self._random.choice(_SET_OPERATIONS)
        arms = [self._select(types, self.sources.table(), outer, depth=1) for _ in range(2)]
        return Node(f"{{}} {operation} {{}}", arms, t.QUERY, operation)

    def _window(self, source: Source) -> Node:
        by_row = self._chance(0.5)
        table, frames = (OVER_ROWS, _ROW_FRAMES) if by_row else (OVER_PEERS, _PEER_FRAMES)
        call = self._expressions.call(table, None, Scope(source.columns), 1)
        partition = ABSENT
        if self._chance(0.5):
            partition = optional(
                "PARTITION BY {} ", self._sort_column(source), feature="PARTITION BY"
            )
        order = self._random.choice(_DIRECTIONS) + (f", {self._sorted(source.key)}" * by_row)
        frame = self._random.choice(frames)
        children = [
            call.pinned(),
            partition,
            self._sort_column(source),
            optional(frame, feature=frame.strip()) if frame else ABSENT,
        ]
        return Node(f"{{}} OVER ({{}}ORDER BY {{}}{order}{{}})", children, call.type, "OVER")

    def _from(self, outer: Sequence[Node] = ()) -> Source:
        source = self._source(outer)
        for probability in (0.3, 0.15):
            if not self._chance(probability):
                break
            if self._nesting > 0 and self._chance(0.25):
                nested = self._derived if self._chance(0.6) else self._function
                source = self.sources.join(source, nested(source.columns), lateral=True)
            else:
                source = self.sources.join(source, self._source(outer))
        return source

    def _source(self, outer: Sequence[Node]) -> Source:
        if self._nesting <= 0 or self._chance(0.82):
            return self.sources.table()
        if self._chance(0.25):
            return self.sources.values()
        return self._derived(outer) if self._chance(0.75) else self._function(())

    def _function(self, outer: Sequence[Node]) -> Source:
        return self.sources.function(Scope(outer))

    def _derived(self, outer: Sequence[Node]) -> Source:
        query, types = self._derived_query(outer)
        return self.sources.named("({}) AS ALIAS", [query], types, "subquery in FROM")

    def _derived_query(self, outer: Sequence[Node]) -> tuple[Node, list[Type]]:
        """A query whose columns are all sortable."""
        self._nesting -= 1
        if self._chance(0.25):
            query, types = self._aggregation(outer)
            if all(each.sortable for each in types):
                return query, types
        types = self.some(t.SORTABLE)
        if self._chance(0.2):
            return self._combined(types, outer), types
        return self._select(types, self.sources.table(), outer, self._chance(0.3), 1), types

    def _subquery(self, wanted: Type, outer: Scope) -> Node:
        """An expression that holds a query, often a correlated one."""
        self._nesting -= 1
        source = self.sources.table()
        inner = Scope([*source.columns, *outer.values])
        where = self.where(inner, 0.8)
        if wanted is t.BOOL and self._chance(0.4):
            form = "EXISTS (SELECT 1 FROM {}{})"
            return Node(form, [source.node, where], wanted, "EXISTS")
        if wanted is t.BOOL:
            kind, quantifier = self._random.choice(t.ORDERED), self._random.choice(_QUANTIFIERS)
            left = self._expressions.value(kind, outer, 0)
            children = [left, self._expressions.value(kind, inner, 1), source.node, where]
            form = f"({{}} {quantifier} (SELECT {{}} FROM {{}}{{}}))"
            return Node(form, children, wanted, f"{quantifier} (subquery)")
        if families(AGGREGATES, wanted) and self._chance(0.5):
            value = self._expressions.call(AGGREGATES, wanted, Scope(source.columns), 0).pinned()
            one_row = ""
        else:
            value = self._expressions.value(wanted, inner, 1)
            one_row = f" ORDER BY {self._sorted(source.key)} LIMIT 1"
        form = f"(SELECT {{}} FROM {{}}{{}}{one_row})"
        return Node(form, [value, source.node, where], wanted, "scalar subquery")

    # Orders. Each is total, and a LIMIT goes only with the ORDER BY that holds it.

    def _by_position(self, query: Node, types: Sequence[Type]) -> Node:
        positions = [str(position) for position, _ in enumerate(types, 1)]
        self._random.shuffle(positions)
        return Node("{}{}", [query, self._order(ABSENT, positions)], t.QUERY)

    def _order(self, leading: Node, key: Sequence[str]) -> Items:
        limit = ABSENT
        if self._chance(0.5):
            form = self._random.choice(_LIMITS)
            limit = optional(form, feature=form.split()[0])
        return optional(
            f" ORDER BY {{}}{self._sorted(key)}{{}}", leading, limit, feature="ORDER BY"
        )

    def _sorted(self, key: Sequence[str]) -> str:
        return ", ".join(name + self._random.choice(_DIRECTIONS) for name in key)

    def _sort_column(self, source: Source) -> Node:
        # Pinned, as a number in its place would be read as a position.
        return self._random.choice(source.sortable()).pinned()
