"""This module reads typed values out of YAML nodes.

A bad value is logged and passed over, so that the user is told of all of them at once.
"""

from collections.abc import Callable, Collection, Iterator
from typing import TypeVar

from pgregress.model.errors import BadValue, Problem
from pgregress.suite.user_input import did_you_mean
from pgregress.suite.yaml_tree import Node

T = TypeVar("T")

_QUOTE_IT = "inside {...}, quote a value that holds a comma, and put a space after a colon"


def one_of(what: str, choices: Collection[T]) -> Callable[[str], T]:
    """Return a parser that accepts one of `choices`, in any letter case."""
    by_name = {str(choice): choice for choice in choices}

    def read(text: str) -> T:
        if text.lower() not in by_name:
            fix = did_you_mean(text, by_name, f"use one of: {', '.join(by_name)}")
            raise BadValue(f'"{text}" is not {what}', fix)
        return by_name[text.lower()]

    return read


class Fields:
    """Fields reads a mapping that has a fixed set of keys.

    With `shorthand="mode"`, the bare value `strict` is read as `{mode: strict}`.
    """

    def __init__(
        self,
        node: Node,
        what: str,
        keys: Collection[str],
        report: "ProblemLog",
        shorthand: str = "",
    ) -> None:
        self.node, self.what, self.report = node, what, report
        self.is_short = bool(shorthand) and node.pairs is None and node.text != ""
        self.nodes = {shorthand: node} if self.is_short else {}
        self.lines = {shorthand: node.line} if self.is_short else {}
        for name, key, value in () if self.is_short else report.pairs(node, what):
            if name in keys:
                self.nodes[name], self.lines[name] = value, key.line
            else:
                fix = did_you_mean(name, keys, f"use one of: {', '.join(keys)}")
                is_fragment = value.text == "" and node.flow
                report(key, f'unknown key "{name}" in {what}', _QUOTE_IT if is_fragment else fix)

    def get(self, key: str, read: Callable[[str], T]) -> T | None:
        return self.report.value(self.nodes[key], key, read) if key in self.nodes else None

    def text(self, key: str) -> str:
        return self.get(key, str) or ""

    def need(self, key: str, read: Callable[[str], T]) -> T | None:
        if key not in self.nodes:
            self.report(self.node, f'{self.what} has no "{key}"', "add it")
        return self.get(key, read)

    def items(self, key: str) -> list[Node]:
        """Return the items of a list. A single item may be written without brackets."""
        node = self.nodes.get(key)
        if node is None or node.text == "":
            return []
        return [node] if node.items is None else node.items

    def all(self, key: str, read: Callable[[str], T]) -> tuple[T, ...]:
        values = (self.report.value(item, key, read) for item in self.items(key))
        return tuple(value for value in values if value is not None)

    def pairs(self, key: str) -> Iterator[tuple[str, Node, Node]]:
        return self.report.pairs(self.nodes[key], f'"{key}"') if key in self.nodes else iter(())

    def assignments(self, key: str) -> tuple[tuple[str, str], ...]:
        found = []
        for name, place, value in self.pairs(key):
            if not name or "=" in name or "\0" in name:
                self.report(place, f'"{name}" cannot be a name in "{key}"', "write NAME: VALUE")
            text = "" if value.text == "" else self.report.value(value, name, str)
            found.append((name, text or ""))
        return tuple(found)


class ProblemLog:
    """A ProblemLog collects the problems of one YAML file. Call it to add one."""

    def __init__(self, file: str) -> None:
        self.file = file
        self.problems: list[Problem] = []

    def __call__(self, node: Node, cause: str, fix: str = "") -> None:
        self.problems.append(Problem(cause, fix, self.file, node.line))

    def value(self, node: Node, key: str, read: Callable[[str], T]) -> T | None:
        if node.text is None:
            self(node, f'"{key}" takes a single value here', "quote text that holds : [ or {")
        elif not node.text.strip():
            self(node, f'"{key}" has no value', "give it one, or remove it")
        elif "\0" in node.text:
            self(node, f'"{key}" holds a NUL character', "remove it")
        else:
            try:
                return read(node.text)
            except ValueError as error:
                self(node, f"{key}: {error}", error.fix if isinstance(error, BadValue) else "")
        return None

    def pairs(self, node: Node, what: str) -> Iterator[tuple[str, Node, Node]]:
        if node.pairs is None and node.text != "":
            self(node, f"{what} must be a mapping", 'write "key: value", one on each line')
        first_lines: dict[str, int] = {}
        for key, value in node.merged_pairs():
            if key.text is None:
                self(key, f"a key in {what} is not plain text", "quote it")
            elif key.text in first_lines:
                fix = f"merge it with line {first_lines[key.text]}"
                self(key, f'"{key.text}" is listed twice in {what}', fix)
            else:
                first_lines[key.text] = key.line
                yield key.text, key, value
