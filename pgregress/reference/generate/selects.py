"""This module builds random queries that have only one right answer."""

from collections.abc import Sequence

from pgregress.reference.generate import types as t
from pgregress.reference.generate.clauses import ClauseBuilder, FromItem, Scope
from pgregress.reference.generate.operations import (
    AGGREGATES,
    FALLIBLE,
    OVER_PEERS,
    OVER_ROWS,
    TOTAL,
    families,
)
from pgregress.reference.generate.schema import ITEMS, PARTS
from pgregress.reference.generate.tree import ABSENT, Items, Reference, Tree, optional, outputs_of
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


class QueryBuilder(ClauseBuilder):
    _nesting = 3  # The statement may have this many more subqueries. More would find nothing new.

    def statement(self) -> Tree:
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
        return self.one_of(shapes)

    def scope(self, columns: Sequence[Tree]) -> Scope:
        return Scope(columns, self._subquery if self._nesting > 0 else None)

    def where(self, scope: Scope, probability: float = 0.45) -> Tree:
        if not self.chance(probability):
            return ABSENT
        return optional(" WHERE {}", self.value(t.BOOL, scope), feature="WHERE")

    def outputs(self, types: Sequence[Type], scope: Scope, depth: int = 2) -> Tree:
        return outputs_of([self.value(each, scope, depth) for each in types])

    def some(self, types: Sequence[Type], most: int = 3) -> list[Type]:
        return self.random.choices(types, k=self.random.randint(1, most))

    # These methods build whole statements.

    def _scalar(self) -> Tree:
        """Select any operations, all equally likely. Two tables give every pair of arguments."""
        tables = [self.table(ITEMS) for _ in range(self.random.choice((0, 1, 2)))]
        scope = self.scope([column for each in tables for column in each.columns])
        calls = [self.call(TOTAL, None, scope, int(self.chance(0.3))) for _ in range(4)]
        sources = Items([each.node for each in tables], " FROM {}", least=0)
        return Tree("SELECT {}{}", [outputs_of(calls), sources], t.QUERY)

    def _fallible(self) -> Tree:
        """Select one operation that may fail, on one row, so that only one error is possible."""
        source = self.table(ITEMS) if self.chance(0.3) else None
        scope = Scope(source.columns if source else ())
        call = self.call(FALLIBLE, None, scope, int(self.chance(0.3)))
        row = ABSENT
        if source:
            form = f" FROM {{}} WHERE {source.key[0]} = {self.random.randint(1, ITEMS.size)}"
            row = optional(form, source.node.pinned())
        return Tree("SELECT {}{}", [outputs_of([call.pinned()]), row])

    def _mistake(self) -> Tree:
        form = self.random.choice(_MISTAKES)
        return Tree(form, [self.table(PARTS).node.pinned()], feature=form.format("table"))

    def _plain(self) -> Tree:
        return self._select(self.some(t.ANY), self._from(), ordered=self.chance(0.4))

    def _distinct(self) -> Tree:
        ordered = self.chance(0.4)
        types = self.some(t.SORTABLE if ordered else t.EXACT, 2)
        query = self._select(types, self._from())
        form = query.form.replace("SELECT", "SELECT DISTINCT")
        query = Tree(form, query.children, t.QUERY, "DISTINCT")
        return self._by_position(query, types) if ordered else query

    def _distinct_on(self) -> Tree:
        source = self._from()
        query = self._select(self.some(t.ANY), source)
        key = self._sort_column(source)
        form = "SELECT DISTINCT ON ({3}) {0}{1}{2} ORDER BY {3}, " + self._sorted(source.key)
        return Tree(form, [*query.children[:3], key], t.QUERY, "DISTINCT ON")

    def _grouped(self) -> Tree:
        query, types = self._aggregation(())
        sortable = all(each.sortable for each in types)
        return self._by_position(query, types) if sortable and self.chance(0.5) else query

    def _windowed(self) -> Tree:
        source = self.table()
        if self.chance(0.2):
            source = self.join(source, self.table(PARTS))
        calls = [self._window(source) for _ in range(self.random.randint(1, 2))]
        outputs = outputs_of([source.columns[0], *calls])
        where = self.where(Scope(source.columns), 0.25)
        return Tree("SELECT {} FROM {}{}", [outputs, source.node, where], t.QUERY)

    def _set_operation(self) -> Tree:
        ordered = self.chance(0.4)
        types = self.some(t.SORTABLE if ordered else t.EXACT, 2)
        query = self._combined(types, ())
        return self._by_position(query, types) if ordered else query

    def _common_table(self) -> Tree:
        body, types = self._derived_query(())
        source = self.named("w AS ALIAS", (), types, "")
        if self.chance(0.5):
            source = self.join(source, self.named("w AS ALIAS", (), types, ""))
        main = self._select(self.some(t.ANY), source, ordered=self.chance(0.3))
        hint = self.random.choice(("", "", "MATERIALIZED ", "NOT MATERIALIZED "))
        return Tree(f"WITH w AS {hint}({{}}) {{}}", [body, main], feature=f"WITH {hint}".strip())

    def _recursive(self) -> Tree:
        if self.chance(0.3):
            return self._reachable()
        kind = self.random.choice((t.SMALL, t.INT, t.BIG, t.WORD, t.BOOL, t.DATE))
        previous = [Reference("w.c1", t.TINY, None), Reference("w.c2", kind, None)]
        start = self.constant(kind)
        step = self.value(kind, Scope(previous), 1)
        source = self.named("w AS ALIAS", (), (t.TINY, kind), "")
        main = self._select([kind, *self.some(t.ANY, 1)], source, ordered=self.chance(0.3))
        union = self.random.choice(("UNION", "UNION ALL"))
        form = (
            f"WITH RECURSIVE w(c1, c2) AS (SELECT 1, {{}} {union} "
            f"SELECT w.c1 + 1, {{}} FROM w WHERE w.c1 < {self.random.randint(1, 5)}) {{}}"
        )
        return Tree(form, [start, step, main], feature="WITH RECURSIVE")

    def _reachable(self) -> Tree:
        """Walk a graph with cycles. The query ends only because UNION removes duplicates."""
        edges = self.table()
        targets = [each for each in edges.columns if each.type and each.type.fits(t.SMALL)]
        form = (
            "WITH RECURSIVE w(c1) AS (SELECT {} UNION "
            f"SELECT {{}} FROM w JOIN {{}} ON {edges.key[0]} = w.c1) SELECT c1 FROM w"
        )
        children = [self.constant(t.TINY), self.random.choice(targets), edges.node]
        return Tree(form, children, feature="WITH RECURSIVE")

    # These methods build the parts of a query.

    def _select(
        self,
        types: Sequence[Type],
        source: FromItem,
        outer: Sequence[Tree] = (),
        ordered: bool = False,
        depth: int = 2,
    ) -> Tree:
        scope = self.scope([*source.columns, *outer])
        order = ABSENT
        if ordered:
            leading = Tree(f"{{}}{self.random.choice(_DIRECTIONS)}", [self._sort_column(source)])
            order = self._order(Items([leading], "{}, ", least=0), source.key)
        children = [
            self.outputs(types, scope, depth),
            optional(" FROM {}", source.node),
            self.where(scope),
            order,
        ]
        return Tree("SELECT {}{}{}{}", children, t.QUERY)

    def _aggregation(self, outer: Sequence[Tree]) -> tuple[Tree, list[Type]]:
        source = self._from(outer)
        exact = [each for each in source.columns if each.type and each.type.exact]
        keys = self.random.sample(exact, min(len(exact), self.random.randint(0, 2)))
        # Arguments use no outer column: the aggregate would then belong to the outer query.
        aggregates = [
            self.call(AGGREGATES, None, Scope(source.columns), depth)
            for depth in self.random.choices((0, 0, 1), k=self.random.randint(1, 4))
        ]
        values = [*keys, *aggregates]
        grouping = self.random.choice(_GROUPINGS)
        group_by = having = ABSENT
        if keys:
            feature = f"GROUP BY {grouping.partition(' (')[0].strip('{}')}".strip()
            pinned = Items([each.pinned() for each in keys])
            group_by = optional(f" GROUP BY {grouping}", pinned, feature=feature)
        if self.chance(0.25):
            condition = self.value(t.BOOL, Scope(values))
            having = optional(" HAVING {}", condition, feature="HAVING")
        where = self.where(self.scope([*source.columns, *outer]), 0.3)
        children = [outputs_of(values), source.node, where, group_by, having]
        query = Tree("SELECT {} FROM {}{}{}{}", children, t.QUERY)
        return query, [each.type for each in values if each.type]

    def _combined(self, types: Sequence[Type], outer: Sequence[Tree]) -> Tree:
        operation = self.random.choice(_SET_OPERATIONS)
        arms = [self._select(types, self.table(), outer, depth=1) for _ in range(2)]
        return Tree(f"{{}} {operation} {{}}", arms, t.QUERY, operation)

    def _window(self, source: FromItem) -> Tree:
        by_row = self.chance(0.5)
        table, frames = (OVER_ROWS, _ROW_FRAMES) if by_row else (OVER_PEERS, _PEER_FRAMES)
        call = self.call(table, None, Scope(source.columns), 1)
        partition = ABSENT
        if self.chance(0.5):
            column = self._sort_column(source)
            partition = optional("PARTITION BY {} ", column, feature="PARTITION BY")
        direction = self.random.choice(_DIRECTIONS)
        tie_breaker = self._sorted(source.key)  # Always draw it, so a seed keeps its samples.
        order = f"{direction}, {tie_breaker}" if by_row else direction
        frame = self.random.choice(frames)
        children = [
            call.pinned(),
            partition,
            self._sort_column(source),
            optional(frame, feature=frame.strip()) if frame else ABSENT,
        ]
        return Tree(f"{{}} OVER ({{}}ORDER BY {{}}{order}{{}})", children, call.type, "OVER")

    def _from(self, outer: Sequence[Tree] = ()) -> FromItem:
        source = self._source(outer)
        for probability in (0.3, 0.15):
            if not self.chance(probability):
                break
            if self._nesting > 0 and self.chance(0.25):
                nested = self._derived if self.chance(0.6) else self.function
                source = self.join(source, nested(source.columns), lateral=True)
            else:
                source = self.join(source, self._source(outer))
        return source

    def _source(self, outer: Sequence[Tree]) -> FromItem:
        if self._nesting <= 0 or self.chance(0.82):
            return self.table()
        if self.chance(0.25):
            return self.values_list()
        return self._derived(outer) if self.chance(0.75) else self.function(())

    def _derived(self, outer: Sequence[Tree]) -> FromItem:
        query, types = self._derived_query(outer)
        return self.named("({}) AS ALIAS", [query], types, "subquery in FROM")

    def _derived_query(self, outer: Sequence[Tree]) -> tuple[Tree, list[Type]]:
        """Return a query whose columns are all sortable, and the types of those columns."""
        self._nesting -= 1
        if self.chance(0.25):
            query, types = self._aggregation(outer)
            if all(each.sortable for each in types):
                return query, types
        types = self.some(t.SORTABLE)
        if self.chance(0.2):
            return self._combined(types, outer), types
        return self._select(types, self.table(), outer, self.chance(0.3), 1), types

    def _subquery(self, wanted: Type, outer: Scope) -> Tree:
        """Return an expression that contains a subquery, often a correlated one."""
        self._nesting -= 1
        source = self.table()
        inner = Scope([*source.columns, *outer.values])
        where = self.where(inner, 0.8)
        if wanted is t.BOOL and self.chance(0.4):
            form = "EXISTS (SELECT 1 FROM {}{})"
            return Tree(form, [source.node, where], wanted, "EXISTS")
        if wanted is t.BOOL:
            kind, quantifier = self.random.choice(t.ORDERED), self.random.choice(_QUANTIFIERS)
            left = self.value(kind, outer, 0)
            children = [left, self.value(kind, inner, 1), source.node, where]
            form = f"({{}} {quantifier} (SELECT {{}} FROM {{}}{{}}))"
            return Tree(form, children, wanted, f"{quantifier} (subquery)")
        if families(AGGREGATES, wanted) and self.chance(0.5):
            value = self.call(AGGREGATES, wanted, Scope(source.columns), 0).pinned()
            one_row = ""
        else:
            value = self.value(wanted, inner, 1)
            one_row = f" ORDER BY {self._sorted(source.key)} LIMIT 1"
        form = f"(SELECT {{}} FROM {{}}{{}}{one_row})"
        return Tree(form, [value, source.node, where], wanted, "scalar subquery")

    # Each ORDER BY is a total order. It contains the LIMIT, so it is never dropped without it.

    def _by_position(self, query: Tree, types: Sequence[Type]) -> Tree:
        positions = [str(position) for position, _ in enumerate(types, 1)]
        self.random.shuffle(positions)
        return Tree("{}{}", [query, self._order(ABSENT, positions)], t.QUERY)

    def _order(self, leading: Tree, key: Sequence[str]) -> Items:
        limit = ABSENT
        if self.chance(0.5):
            form = self.random.choice(_LIMITS)
            limit = optional(form, feature=form.split()[0])
        form = f" ORDER BY {{}}{self._sorted(key)}{{}}"
        return optional(form, leading, limit, feature="ORDER BY")

    def _sorted(self, key: Sequence[str]) -> str:
        return ", ".join(name + self.random.choice(_DIRECTIONS) for name in key)

    def _sort_column(self, source: FromItem) -> Tree:
        # The column is pinned, because ORDER BY would read a number in its place as a position.
        return self.random.choice(source.sortable()).pinned()
