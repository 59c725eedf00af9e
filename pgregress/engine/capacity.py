"""This module decides how many tests run at once."""

from collections.abc import Sequence

from pgregress.engine.parts import Groups
from pgregress.host.processes import usable_cores
from pgregress.kinds.registry import KINDS
from pgregress.model.options import Options
from pgregress.model.plan import PlannedTest
from pgregress.server.admin import Admin
from pgregress.server.base import Database


def most_in_one_database(options: Options, database: Database, groups: Groups) -> int | None:
    """Return the most tests of a group that may run at once, or None for no limit."""
    if options.serial or all(len(group) == 1 for group in groups):
        return 1
    return min(filter(None, (options.jobs, _room(database))), default=None)


def most_on_copies(options: Options, database: Database, tests: Sequence[PlannedTest]) -> int:
    """Return how many independent tests to run at once."""
    per_core = sum(KINDS[test.kind].tests_per_core for test in tests) / len(tests)
    wanted = 1 if options.serial else options.jobs or round(per_core * usable_cores())
    return min(wanted, len(tests), (not database.private and _room(database)) or wanted)


def has_spare_cores(tests_at_once: int) -> bool:
    """Return whether each test can have one core for its client, and another for its backend."""
    return 2 * tests_at_once <= usable_cores()


def _room(database: Database) -> int | None:
    """Return how many tests the server has connections for, if it tells."""
    with Admin(database.conninfo, database.env) as admin:
        free = admin.free_connections()
    # Some connections are left spare: for `\c`, for look-ups, and for backends that are ending.
    return None if free is None else max(1, free * 3 // 4)
