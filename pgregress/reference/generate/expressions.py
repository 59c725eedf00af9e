"""Random expressions of a wanted type."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from random import Random

from pgregress.reference.generate.operations import TOTAL, families
from pgregress.reference.generate.tree import Literal, Node, Parameter
from pgregress.reference.generate.types import Type

_RICH = 14  # operations


@dataclass(frozen=True, slots=True)
class Scope:
    """What an expression may use."""

    values: Sequence[Node] = ()  # columns; after grouping, keys and aggregates
    subquery: "Callable[[Type, Scope], Node] | None" = None  # builds one, where one may stand


class Expressions:
    def __init__(self, random: Random, parameters: bool) -> None:
        self.random = random
        self._parameters = parameters
        self._declared = parameters and self.chance(0.5)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def one_of(self, weights: Mapping[Callable[[], Node], int]) -> Node:
        """What one of the builders makes, drawn by its weight."""
        return self.random.choices(list(weights), list(weights.values()))[0]()

    def value(self, wanted: Type, scope: Scope, depth: int = 2) -> Node:
        """Never raises an error, whatever the values in scope."""
        if depth and scope.subquery and self.chance(0.06):
            return scope.subquery(wanted, scope)
        # A type with few operations of its own would otherwise be all CASE and coalesce.
        variety = min(1, len(families(TOTAL, wanted)) / _RICH)
        if depth and self.chance((0.3 + 0.25 * depth) * variety):
            return self.call(TOTAL, wanted, scope, depth - 1)
        if self.chance(0.7):
            fitting = [each for each in scope.values if each.type and each.type.fits(wanted)]
            if fitting:
                return self.random.choice(fitting)
        return self.constant(wanted)

    def call(self, table: str, wanted: Type | None, scope: Scope, depth: int) -> Node:
        """One of the operations of `table`, on arguments `depth` deep."""
        operation = self.random.choice(self.random.choice(families(table, wanted)))
        arguments = [self.value(each, scope, depth) for each in operation.arguments]
        return Node(operation.form, arguments, operation.result, operation.feature)

    def constant(self, kind: Type) -> Node:
        value = None if self.chance(0.1) else self.random.choice(kind.values + kind.edges)
        if self._parameters and self.chance(0.7):
            return Parameter(kind, value, self._declared)
        return Literal(kind, value)
