"""This module decides which of a plan's tests share a database, and which have their own."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from pgregress.engine.migrations import planned_migrations
from pgregress.engine.snapshots import Snapshot, plan_snapshot
from pgregress.kinds.registry import KINDS
from pgregress.model.errors import Problem, harness_error
from pgregress.model.options import Options
from pgregress.model.plan import Plan, PlannedTest
from pgregress.model.policy import Policy
from pgregress.suite.schedule import with_prerequisites

Groups = Sequence[Sequence[PlannedTest]]


class Parts(NamedTuple):
    """These are the parts of a run, in order. Every database begins with the migrations."""

    migrations: Sequence[PlannedTest]
    shared: Groups  # These run in turn, in one database.
    apart: Sequence[PlannedTest]  # Each of these runs on a copy, after its own prerequisites.
    standalone: Sequence[PlannedTest]  # Each of these slices runs in a new database.
    second: Groups  # These run in turn, in a database that has other options.
    snapshot: Snapshot | None  # The first database may start from this.
    warnings: Sequence[Problem]


def divide(plan: Plan, options: Options, policy: Policy) -> Parts:
    if options.independent and options.reuses_database:
        fix = "give --reset-command, or leave out --use-existing so that pgregress can make copies"
        raise harness_error("independent tests cannot share the DSN's own database", fix)
    tests = [test for group in plan.groups for test in group if not test.in_second_database]
    second = [group for group in plan.groups if group and group[0].in_second_database]
    sharing = (
        t.name for t in tests if not (options.independent or KINDS[t.kind].needs_own_database)
    )
    together = with_prerequisites(sharing, {test.name: test.requires for test in tests})
    kept: Groups = [[test for test in group if test.name in together] for group in plan.groups]
    asks_for_jobs = (options.jobs or 1) > 1 and options.jobs != plan.options.jobs
    if asks_for_jobs:
        kept = list(_overlapped(kept))
    shared = [part for group in kept for part in _around_schema_checks(group)]
    apart, standalone = [test for test in tests if test.name not in together], plan.standalone
    if options.independent:
        apart, standalone = [*apart, *standalone], ()
    migrations = planned_migrations(plan, options)
    snapshot = plan_snapshot(plan, options, migrations, shared) if policy.uses_snapshots else None
    warnings = []
    if asks_for_jobs and not apart and all(len(group) == 1 for group in shared):
        cause = f"-j {options.jobs} did nothing, as these tests run in turn in one database"
        warnings.append(Problem(cause, "add --independent to give each a copy of its own"))
    return Parts(migrations, shared, apart, standalone, second, snapshot, warnings)


def _overlapped(groups: Groups) -> Iterator[Sequence[PlannedTest]]:
    """Join neighbouring groups whose tests may overlap. A test still waits for its `requires`."""

    def may_overlap(group: Sequence[PlannedTest]) -> bool:
        return all(KINDS[t.kind].overlaps_on_request and t.touches is None for t in group)

    for joined, run in groupby(groups, may_overlap):
        neighbours = list(run)
        yield from [[test for group in neighbours for test in group]] if joined else neighbours


def _around_schema_checks(group: Sequence[PlannedTest]) -> Iterator[Sequence[PlannedTest]]:
    """Have each test with `touches` run alone, or it would be blamed for its neighbours' work."""
    if others := [test for test in group if test.touches is None]:
        yield others
    yield from ([test] for test in group if test.touches is not None)
