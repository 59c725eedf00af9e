"""A relation that is being described, and what makes a section of its description."""

from collections.abc import Callable, Sequence
from math import inf
from typing import NamedTuple

from pgregress.psql.describe.context import DescribeRequest

ALWAYS = "'yes'"  # the fact of a section that every relation of its kinds has


class Relation(NamedTuple):
    request: DescribeRequest
    oid: str  # as an SQL constant
    schema: bytes
    name: bytes
    kind: str  # pg_class.relkind

    def rows(self, sql: str) -> list[Sequence[bytes]]:
        return self.request.rows(sql)


class Section(NamedTuple):
    """Some footers. The query that finds a relation also fetches each section's `fact`.

    A section is left out where its fact is NULL or empty, so only those that have something
    to show cost a query of their own, and the simplest need none.
    """

    kinds: str  # the values of relkind for which it is shown
    fact: str  # SQL over `c`, the relation's row of pg_class, and `n`, its schema's
    footers: Callable[[Relation, bytes], list[bytes]]  # is given the fact
    verbose: bool = False  # shown only with +
    since: int = 0  # the first psql that shows it
    server: int = 0  # the first server for which it is shown
    last_server: float = inf
    hidden_by: str = ""  # a psql variable

    def is_shown(self, request: DescribeRequest) -> bool:
        return (
            (request.verbose or not self.verbose)
            and self.since <= request.psql
            and self.server <= request.server <= self.last_server
            and not (self.hidden_by and request.host.is_on(self.hidden_by))
        )


def when(test: str) -> str:
    """The fact for a section that needs only to know whether to run."""
    return f"CASE WHEN {test} THEN {ALWAYS} END"


def when_any(rows: str) -> str:
    return when(f"EXISTS (SELECT 1 FROM {rows})")


def line(template: bytes) -> Callable[[Relation, bytes], list[bytes]]:
    """The footers of a section that only shows its fact."""
    return lambda _, fact: [template % fact]
