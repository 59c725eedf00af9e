"""This module parses YAML into a tree whose nodes know where they were written.

Every scalar stays text, since loading would turn the test `on` into True and version 17.10 into
17.1. The tree is built from events, so that its depth and size are bounded as it grows.
"""

from collections.abc import Iterator
from typing import Any, TypeAlias

import yaml
from msgspec import Struct

from pgregress.model.errors import HarnessError, harness_error

MAX_DEPTH = 20
MAX_ALIASED = 2_000_000  # The most characters and values that aliases may expand to.

Data: TypeAlias = "str | list[Data] | dict[str, Data]"


class Node(Struct):
    """A Node is a scalar (`text`), a sequence (`items`) or a mapping (`pairs`)."""

    start: int  # Offsets in the text. A block ends with its last value, not its last comment.
    end: int
    line: int
    column: int
    text: str | None = None
    items: list["Node"] | None = None
    pairs: list[tuple["Node", "Node"]] | None = None  # A key that is written twice is here twice.
    flow: bool = False  # It is written in brackets.
    alias: bool = False  # It shares its content with an anchor elsewhere.
    weight: int = 1  # Its size with aliases expanded.

    def merged_pairs(self) -> list[tuple["Node", "Node"]]:
        """Return the pairs, with those that `<<` brings in and that no other key overrides."""
        own = [pair for pair in self.pairs or () if pair[0].text != "<<"]
        taken = {key.text for key, _ in own}
        for key, value in self.pairs or ():
            for source in (value.items or [value]) if key.text == "<<" else ():
                if source.pairs is None:
                    own.append((key, source))  # The reader will refuse "<<" as an unknown key.
                for pair in source.merged_pairs():
                    if pair[0].text not in taken:
                        taken.add(pair[0].text)
                        own.append(pair)
        return own

    def data(self) -> Data:
        if self.items is not None:
            return [item.data() for item in self.items]
        if self.pairs is not None:
            return {key.text or "": value.data() for key, value in self.merged_pairs()}
        return self.text or ""


def parse_yaml(text: str, file: object) -> Node:
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    try:
        return _Composer(yaml.parse(text, loader), file).document()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 0
        cause = f"this is not valid YAML: {error.problem} {error.context or ''}".rstrip()
        raise harness_error(cause, _likely_fix(text, line), file, line) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        cause = f"this is not valid YAML: {error.reason}"
        raise harness_error(cause, "save it as plain UTF-8 text", file, line) from None


def _likely_fix(text: str, line: int) -> str:
    """Guess a fix. The parser often stops a line late, and the fault may be invisible."""
    nearby = "\n".join(text.split("\n")[max(line - 2, 0) : line])
    for character, name in {"\t": "tab", "\xa0": "no-break space"}.items():
        if character in nearby:
            return f"write plain spaces in place of the {name} on this line or the one before"
    return "line up the indentation, close every bracket, and quote text that holds : # , or {"


class _Composer:
    def __init__(self, events: Iterator[Any], file: object) -> None:
        self._events = events
        self._file = file
        self._anchors: dict[str, tuple[Node, int]] = {}  # Each node with its height.
        self._aliased = 0

    def document(self) -> Node:
        roots = []
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                roots.append(self._node(event, 0)[0])
        roots = [root for root in roots if root.text != ""] or [Node(0, 0, 1, 0, text="")]
        if len(roots) > 1:
            raise self._error(roots[1], "a second YAML document starts here", 'remove the "---"')
        return roots[0]

    def _node(self, event: Any, depth: int) -> tuple[Node, int]:
        mark = event.start_mark
        node = Node(mark.index, event.end_mark.index, mark.line + 1, mark.column)
        height = 0
        if isinstance(event, yaml.AliasEvent):
            height = self._follow(node, event.anchor)
        elif event.tag:
            raise self._error(node, f'"{event.tag}" is a YAML tag', "quote text that starts with !")
        elif isinstance(event, yaml.ScalarEvent):
            node.text = event.value
            node.weight += len(event.value)
        elif depth <= MAX_DEPTH:
            height = self._fill(node, event, depth)
        if depth + height > MAX_DEPTH:
            raise self._error(node, f"this is nested more than {MAX_DEPTH} deep", "")
        if event.anchor and not node.alias:
            self._anchors[event.anchor] = node, height
        return node, height

    def _fill(self, node: Node, opening: Any, depth: int) -> int:
        children, height = [], 0
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            child, below = self._node(event, depth + 1)
            children.append(child)
            node.weight += child.weight
            height = max(height, below + 1)
        node.flow = bool(opening.flow_style)
        closing: Any = event
        node.end = closing.end_mark.index if node.flow else children[-1].end
        if isinstance(opening, yaml.SequenceStartEvent):
            node.items = children
        else:
            node.pairs = list(zip(children[::2], children[1::2], strict=True))
        return height

    def _follow(self, node: Node, anchor: str | None) -> int:
        if anchor not in self._anchors:
            cause = f'"*{anchor}" names no anchor that ends before it'
            raise self._error(node, cause, "quote text that starts with *")
        source, height = self._anchors[anchor]
        self._aliased += source.weight
        if self._aliased > MAX_ALIASED:
            cause = f"the aliases expand to more than {MAX_ALIASED:,} characters"
            raise self._error(node, cause, "use fewer of them")
        node.text, node.items, node.pairs = source.text, source.items, source.pairs
        node.weight, node.alias = source.weight, True
        return height

    def _error(self, node: Node, cause: str, fix: str) -> HarnessError:
        return harness_error(cause, fix, self._file, node.line)
