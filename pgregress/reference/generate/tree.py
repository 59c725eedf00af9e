"""This module represents SQL as trees, so that a statement can be shrunk without being parsed."""

from collections.abc import Iterator, Sequence
from copy import copy
from typing import Self

from pgregress.reference.generate.schema import FuzzColumn, FuzzTable
from pgregress.reference.generate.types import SOURCE, Type


class Tree:
    """A Tree is a piece of SQL: the format string `form`, filled in with the text of its children.

    The shrinker may replace a tree with anything that fits its `type`. It never replaces a tree
    without a type and never edits a form, so whatever keeps a statement deterministic belongs in
    those. `feature` is the name under which findings report the construct.
    """

    def __init__(
        self,
        form: str,
        children: Sequence["Tree"] = (),
        type: Type | None = None,
        feature: str = "",
    ) -> None:
        self.form = form
        self.children = children
        self.type = type
        self.feature = feature

    def sql(self, parameters: list["Parameter"]) -> str:
        """Return the SQL text. Each parameter is appended to `parameters` and numbered by place."""
        return self.form.format(*[child.sql(parameters) for child in self.children])

    def with_children(self, children: Sequence["Tree"]) -> Self:
        changed = copy(self)
        changed.children = children
        return changed

    def pinned(self) -> Self:
        """Return a copy that the shrinker never replaces."""
        changed = copy(self)
        changed.type = None
        return changed

    def walk(self) -> list["Tree"]:
        """Return this node and all its descendants, outermost first."""
        nodes: list[Tree] = [self]
        for node in nodes:
            nodes += node.children
        return nodes


class Items(Tree):
    """Items is a comma-separated list that may shrink to `least` items. If empty it has no text."""

    def __init__(self, children: Sequence[Tree], form: str = "{}", least: int = 1) -> None:
        super().__init__(form, children)
        self.least = least

    def sql(self, parameters: list["Parameter"]) -> str:
        texts = [child.sql(parameters) for child in self.children]
        return self.form.format(", ".join(texts)) if texts else ""

    def shorter(self) -> Iterator[Tree]:
        if len(self.children) > self.least:
            for index in range(len(self.children)):
                yield self.with_children([*self.children[:index], *self.children[index + 1 :]])


ABSENT = Items((), least=0)


def optional(form: str, *children: Tree, feature: str = "") -> Items:
    """Return a clause that the shrinker may drop."""
    return Items([Tree(form, children, feature=feature)], least=0)


class Literal(Tree):
    def __init__(self, kind: Type, value: str | None) -> None:
        super().__init__("", type=kind)
        self.kind = kind
        self.value = value

    def sql(self, parameters: list["Parameter"]) -> str:
        return self.kind.literal(self.value)


class Parameter(Literal):
    """A Parameter is a $n whose type is either declared in the protocol or given by a cast."""

    def __init__(self, kind: Type, value: str | None, declared: bool) -> None:
        super().__init__(kind, value)
        self.declared = declared
        self.feature = f"{kind.sql} parameter"

    def sql(self, parameters: list["Parameter"]) -> str:
        parameters.append(self)
        return f"${len(parameters)}" if self.declared else f"${len(parameters)}::{self.kind.sql}"


class Scan(Tree):
    """A Scan names one of the schema's tables in a statement."""

    def __init__(self, table: FuzzTable, alias: str, type: Type | None) -> None:
        text = alias if alias == table.name else f"{table.name} AS {alias}"
        super().__init__(text, type=type, feature="table")
        self.table = table


class Derived(Tree):
    """A Derived is a FROM item that is not a table. ALIAS in `form` stands for its alias."""

    def __init__(self, form: str, children: Sequence[Tree], alias: str, feature: str) -> None:
        super().__init__(form.replace("ALIAS", alias), children, SOURCE, feature)
        self.alias = alias


class Reference(Tree):
    """A Reference names a column of `source`. `column` is set if that is a table of the schema."""

    def __init__(
        self, text: str, type: Type | None, source: Tree | None, column: FuzzColumn | None = None
    ) -> None:
        super().__init__(text, type=type)
        self.source = source
        self.column = column


class Output(Tree):
    """An Output is one item of a select list. The columns are named c1, c2 and so on."""

    def __init__(self, value: Tree, position: int) -> None:
        feature = f"{value.type.sql} output" if value.type else ""
        super().__init__(f"{{}} AS c{position}", [value], feature=feature)


def outputs_of(values: Sequence[Tree]) -> Items:
    return Items([Output(value, position) for position, value in enumerate(values, 1)])
