"""This module builds random INSERT, UPDATE, DELETE and MERGE statements on the stock table.

No statement can break more than one kind of constraint, or change a row in two ways, so the result
does not depend on the order in which a server visits rows.
"""

from collections.abc import Sequence
from random import Random

from pgregress.reference.generate import types as t
from pgregress.reference.generate.clauses import Scope
from pgregress.reference.generate.schema import ITEMS, PARTS, STOCK, FuzzColumn
from pgregress.reference.generate.selects import QueryBuilder
from pgregress.reference.generate.tree import ABSENT, Items, Reference, Tree, optional

_COLUMNS = {each.name: each for each in STOCK.columns}
# Each column's constraint or type refuses the value beside it.
_REFUSED = (("word", "NULL"), ("kind", "6"), ("price", "10000000000"), ("qty", "2147483648"))


class DmlBuilder(QueryBuilder):
    def __init__(self, random: Random, parameters: bool) -> None:
        super().__init__(random, parameters)
        # The table gets no alias, because few new database engines accept one in an INSERT.
        self._stock = self.table(STOCK, STOCK.name)
        self._id = self._stock.key[0]

    def statement(self) -> Tree:
        shapes = {
            self._insert_values: 26,
            self._insert_query: 12,
            self._update: 28,
            self._delete: 18,
            self._merge: 6,
            self._refused_insert: 5,
            self._refused_update: 4,
            self._double_upsert: 1,
        }
        return self.one_of(shapes)

    def _insert_values(self) -> Tree:
        columns = self._some_columns()
        conflict = self._on_conflict()
        first = 1 if conflict is not ABSENT or self.chance(0.15) else STOCK.size + 1
        ids = self.random.sample(range(first, 2 * STOCK.size), self.random.randint(1, 3))
        scope = self.scope(())
        rows = []
        for id in ids:
            values = [self._new_value(each, scope, 1, default=True) for each in columns]
            rows.append(Tree(f"({id}{', {}' * len(columns)})", values))
        return self._insert(columns, Items(rows, "VALUES {}"), conflict)

    def _insert_query(self) -> Tree:
        columns = self._some_columns()
        conflict = self._on_conflict()
        source = self.table(self.random.choice((ITEMS, PARTS, STOCK)))
        scope = self.scope(source.columns)
        shift = STOCK.size if conflict is ABSENT else self.random.randint(0, 4)
        form = f"SELECT {source.key[0]} + {shift}{', {}' * len(columns)} FROM {{}}{{}}"
        values = [self._new_value(each, scope, 1) for each in columns]
        children = [*values, source.node, self.where(scope)]
        return self._insert(columns, Tree(form, children, feature="INSERT SELECT"), conflict)

    def _update(self) -> Tree:
        scope, rows = self._chosen_rows("FROM")
        return self._change("UPDATE {} SET {}{}", self._assignments(scope), rows)

    def _delete(self) -> Tree:
        _, rows = self._chosen_rows("USING")
        return self._change("DELETE FROM {}{}", rows)

    def _merge(self) -> Tree:
        other = self.table(PARTS)
        scope = Scope([*self._stock.columns, *other.columns])
        new_id = f"{other.key[0]} + {self.random.randint(0, 3)}"
        condition = self.value(t.BOOL, scope)
        children = [
            self._stock.node.pinned(),
            other.node,
            optional(" WHEN MATCHED AND {} THEN DELETE", condition),
            optional(" WHEN MATCHED THEN UPDATE SET {}", self._assignments(scope)),
            optional(f" WHEN NOT MATCHED THEN INSERT (id) VALUES ({new_id})"),
        ]
        form = f"MERGE INTO {{}} USING {{}} ON {self._id} = {new_id}{{}}{{}}{{}}"
        return Tree(form, children, feature="MERGE")

    def _refused_insert(self) -> Tree:
        """Insert a valid row and then an invalid one. The server must keep neither."""
        name, value = self.random.choice(_REFUSED)
        rows = Items([Tree("(20, DEFAULT)"), Tree(f"(21, {value})")], "VALUES {}")
        return self._insert([_COLUMNS[name]], rows, ABSENT)

    def _refused_update(self) -> Tree:
        name, value = self.random.choice((*_REFUSED, ("id", "1"), ("id", "NULL")))
        # Some row always matches, or the error would depend on whether constants are folded.
        form = f"UPDATE {{}} SET {{}} = {value} WHERE {self._id} >= {self.random.randint(2, 6)}"
        return self._change(form, _target(_COLUMNS[name]))

    def _double_upsert(self) -> Tree:
        id = self.random.randint(1, 2 * STOCK.size)
        conflict = Tree(" ON CONFLICT (id) DO UPDATE SET id = excluded.id", feature="DO UPDATE")
        return self._insert([], Tree(f"VALUES ({id}), ({id})"), conflict)

    def _insert(self, columns: Sequence[FuzzColumn], rows: Tree, conflict: Tree) -> Tree:
        names = Tree(f"(id{', {}' * len(columns)})", [_target(each) for each in columns])
        return self._change("INSERT INTO {} {} {}{}", names, rows, conflict)

    def _change(self, form: str, *children: Tree) -> Tree:
        returning = ABSENT
        if self.chance(0.4):
            outputs = self.outputs(self.some(t.ANY, 2), Scope(self._stock.columns), 1)
            returning = optional(" RETURNING {}", outputs, feature="RETURNING")
        children = (self._stock.node.pinned(), *children, returning)
        return Tree(form + "{}", children, feature=form.split()[0])

    def _chosen_rows(self, keyword: str) -> tuple[Scope, Tree]:
        if self.chance(0.75):
            scope = self.scope(self._stock.columns)
            return scope, self.where(scope, 0.8)
        other = self.table(self.random.choice((ITEMS, PARTS)))
        scope = self.scope([*self._stock.columns, *other.columns])
        condition = optional(" AND {}", self.value(t.BOOL, scope))
        # The join is on the other table's id, so a row has at most one partner.
        form = f" {keyword} {{}} WHERE {other.key[0]} = {self._id} + 2{{}}"
        return scope, optional(form, other.node, condition, feature=keyword)

    def _on_conflict(self) -> Tree:
        if self.chance(0.45):
            return ABSENT
        if self.chance(0.35):
            target = self.random.choice(("", " (id)"))
            return optional(f" ON CONFLICT{target} DO NOTHING", feature="DO NOTHING")
        excluded = [
            Reference(f"excluded.{each.name}", each.type, None, each) for each in STOCK.columns
        ]
        scope = Scope([*self._stock.columns, *excluded])
        form = " ON CONFLICT (id) DO UPDATE SET {}{}"
        return optional(form, self._assignments(scope), self.where(scope), feature="DO UPDATE")

    def _assignments(self, scope: Scope) -> Tree:
        pairs = [
            (_target(each), self._new_value(each, scope, 2, default=True))
            for each in self._some_columns()
        ]
        return Items([Tree("{} = {}", pair) for pair in pairs])

    def _some_columns(self) -> list[FuzzColumn]:
        return self.random.sample(STOCK.columns[1:], self.random.randint(1, 3))

    def _new_value(
        self, column: FuzzColumn, scope: Scope, depth: int, default: bool = False
    ) -> Tree:
        """Return a value that the column accepts."""
        if default and self.chance(0.1):
            return Tree("DEFAULT", feature="DEFAULT")
        value = self.value(column.type, scope, depth)
        return Tree("coalesce({}, '')", [value]) if "NOT NULL" in column.constraint else value


def _target(column: FuzzColumn) -> Tree:
    return Reference(column.name, None, None, column)
