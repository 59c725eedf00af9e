"""Shrinking: of one statement's tree, and of a list of statements."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

from pgregress.reference.generate.schema import PARTS
from pgregress.reference.generate.tree import (
    Derived,
    Items,
    Literal,
    Parameter,
    Reference,
    Scan,
    Tree,
    outputs_of,
)
from pgregress.reference.generate.types import QUERY, Type

T = TypeVar("T")

# From this many nodes down, it is worth trying every value of a type in an expression's place.
_FEW_NODES = 16


def shrink_tree(tree: Tree, still_fails: Callable[[Tree], bool]) -> Tree:
    """A tree that fails, and stops failing under any one further step.

    Every step keeps a statement deterministic, or else makes it one that no server can analyse.
    """
    start, improved = 0, False
    while True:
        weight = _weight(tree)
        # What was tried in vain before a step is mostly in vain after it, so go on from there.
        for position, candidate in enumerate(islice(_candidates(tree), start, None), start):
            if _weight(candidate) < weight and still_fails(candidate):
                tree, start, improved = candidate, position, True
                break
        else:
            if not improved:
                return tree
            start, improved = 0, False


def _weight(tree: Tree) -> tuple[int, int]:
    nodes = tree.walk()
    literals = [each for each in nodes if isinstance(each, Literal)]
    plain = sum(not isinstance(each, Parameter) for each in literals)
    return 2 * len(nodes) - plain, sum(_values(each.kind).index(each.value) for each in literals)


def _values(kind: Type) -> tuple[str | None, ...]:
    return (*kind.values, None, *kind.edges)


def _candidates(tree: Tree) -> Iterator[Tree]:
    nodes = tree.walk()
    yield from sorted(_extracts(nodes), key=_weight)
    yield from _simpler(tree, thorough=len(nodes) <= _FEW_NODES)


def _extracts(nodes: Sequence[Tree]) -> Iterator[Tree]:
    """Each query, and each expression as a query over the sources that it reads."""
    for node in nodes:
        if node.type is QUERY:
            yield node
        elif node.type and node.type.values:
            references = (each for each in node.walk() if isinstance(each, Reference))
            sources = list(dict.fromkeys(each.source for each in references if each.source))
            if len(sources) <= 2:
                from_clause = Items(sources, " FROM {}", least=0)
                yield Tree("SELECT {}{}", [outputs_of([node]), from_clause], QUERY)


def _simpler(node: Tree, thorough: bool) -> Iterator[Tree]:
    """`node` with one change, the larger changes first."""
    if isinstance(node, Items):
        yield from node.shorter()
    if kind := node.type:
        yield from (each for each in _operands(node) if each.type and each.type.fits(kind))
        if isinstance(node, Parameter):
            yield Literal(kind, node.value)
            yield from (Parameter(kind, each, node.declared) for each in _values(kind))
        elif isinstance(node, Derived):
            yield Scan(PARTS, node.alias, kind)
        elif kind.values:
            values = _values(kind) if thorough else (*kind.values[:2], None)
            yield from (Literal(kind, each) for each in values)
    for index, child in enumerate(node.children):
        for simpler in _simpler(child, thorough):
            yield node.with_children([*node.children[:index], simpler, *node.children[index + 1 :]])


def _operands(node: Tree) -> Iterator[Tree]:
    """The descendants that are reached through typed nodes alone."""
    for child in node.children:
        if child.type:
            yield child
            yield from _operands(child)


def shrink_list(items: Sequence[T], still_fails: Callable[[list[T]], bool]) -> list[T]:
    """A sublist that fails, and from which no one item can be taken.

    Later items go first: they are the ones that depend on earlier ones.
    """
    kept = list(items)
    size = len(kept)
    while kept:
        size = max(1, min(size, len(kept)) // 2)
        before = len(kept)
        for end in range(len(kept), 0, -size):
            candidate = kept[: max(0, end - size)] + kept[end:]
            if still_fails(candidate):
                kept = candidate
        if size == 1 and len(kept) == before:
            break
    return kept
