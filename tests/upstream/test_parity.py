"""pgregress's results are pg_regress's, byte for byte, on PostgreSQL's own suites."""

import pytest

from tests.support.pg_regress import (
    Suite,
    core_suite,
    differences,
    pg_regress_results,
    pgregress_results,
)
from tests.support.postgres import VERSION

CONTRIB = ("btree_gin", "citext", "file_fdw", "hstore", "pg_stat_statements", "pg_trgm")


def assert_parity(suite):
    found = differences(pg_regress_results(suite, VERSION), pgregress_results(suite, VERSION))
    assert not found, "\n".join(f"{name}\n{diff}" for name, diff in found.items())


def test_the_core_schedule(checkout):
    suite = core_suite(checkout)
    assert len(suite.tests) == 230
    assert_parity(suite)


@pytest.mark.parametrize("name", CONTRIB)
def test_a_contrib_suite(checkout, name):
    folder = checkout / "contrib" / name
    suite = Suite(folder, folder / "schedule", "contrib_regression")
    assert suite.tests
    assert_parity(suite)
