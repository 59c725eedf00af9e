"""SQL as trees, so that a statement can be shrunk without being parsed."""

from collections.abc import Iterator, Sequence
from copy import copy
from typing import Self

from pgregress.reference.generate.schema import FuzzColumn, FuzzTable
from pgregress.reference.generate.types import SOURCE, Type


class Tree:
    """A format string over its children.

    The shrinker may put anything that fits a node's `type` in its place. A node with no type
    stays, and so does the text of a form: that is where whatever keeps a statement deterministic
    belongs. `feature` names the construct in findings.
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
        """Its text. Parameters are numbered as they are appended to `parameters`."""
        return self.form.format(*[child.sql(parameters) for child in self.children])

    def with_children(self, children: Sequence["Tree"]) -> Self:
        changed = copy(self)
        changed.children = children
        return changed

    def pinned(self) -> Self:
        """The same, but never replaced."""
        changed = copy(self)
        changed.type = None
        return changed

    def walk(self) -> list["Tree"]:
        """This node and all below it, outermost first."""
        nodes: list[Tree] = [self]
        for node in nodes:
            nodes += node.children
        return nodes


class Items(Tree):
    """A list that may lose items, down to `least`. An empty one takes its `form` with it."""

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
    """A clause that the shrinker may drop."""
    return Items([Tree(form, children, feature=feature)], least=0)


class Literal(Tree):
    def __init__(self, kind: Type, value: str | None) -> None:
        super().__init__("", type=kind)
        self.kind = kind
        self.value = value

    def sql(self, parameters: list["Parameter"]) -> str:
        return self.kind.literal(self.value)


class Parameter(Literal):
    """Its type is either declared in the protocol or left for the server to infer from a cast."""

    def __init__(self, kind: Type, value: str | None, declared: bool) -> None:
        super().__init__(kind, value)
        self.declared = declared
        self.feature = f"{kind.sql} parameter"

    def sql(self, parameters: list["Parameter"]) -> str:
        parameters.append(self)
        return f"${len(parameters)}" if self.declared else f"${len(parameters)}::{self.kind.sql}"


class Scan(Tree):
    """A table of the schema, named in a statement."""

    def __init__(self, table: FuzzTable, alias: str, type: Type | None) -> None:
        text = alias if alias == table.name else f"{table.name} AS {alias}"
        super().__init__(text, type=type, feature="table")
        self.table = table


class Derived(Tree):
    """A source that is no table of the schema. ALIAS marks its name in `form`."""

    def __init__(self, form: str, children: Sequence[Tree], alias: str, feature: str) -> None:
        super().__init__(form.replace("ALIAS", alias), children, SOURCE, feature)
        self.alias = alias


class Reference(Tree):
    """A column of `source`; `column` is set where that is a table of the schema."""

    def __init__(
        self, text: str, type: Type | None, source: Tree | None, column: FuzzColumn | None = None
    ) -> None:
        super().__init__(text, type=type)
        self.source = source
        self.column = column


def outputs_of(values: Sequence[Tree]) -> Items:
    """A select list, whose columns are c1, c2 and so on."""
    outputs = []
    for position, value in enumerate(values, 1):
        feature = f"{value.type.sql} output" if value.type else ""
        outputs.append(Tree(f"{{}} AS c{position}", [value], feature=feature))
    return Items(outputs)
