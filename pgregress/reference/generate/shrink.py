"""This module shrinks a failing statement, or a failing list of statements."""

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

# In a tree of at most this many nodes, every value of a type is tried in each expression's place.
_FEW_NODES = 16


def shrink_tree(tree: Tree, still_fails: Callable[[Tree], bool]) -> Tree:
    """Return a tree that still fails, but stops failing after any one further simplification.

    Each step keeps the statement deterministic, or else makes it one that every server rejects.
    """
    start, improved = 0, False
    while True:
        weight = _weight(tree)
        # A candidate that was no use before a step is rarely of use after it, so resume at `start`.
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
    """Yield each query, and each expression as a query over the FROM items that it reads."""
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
    """Yield copies of `node` with one simplification each, the larger ones first."""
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
    """Yield the descendants that can be reached through typed nodes alone."""
    for child in node.children:
        if child.type:
            yield child
            yield from _operands(child)


def shrink_list(items: Sequence[T], still_fails: Callable[[list[T]], bool]) -> list[T]:
    """Return a sublist that still fails, but stops failing if any one item is removed.

    Later items are removed first, because they may depend on earlier ones.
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
