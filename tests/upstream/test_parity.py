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


def assert_same(theirs, ours):
    found = differences(theirs, ours)
    assert not found, "\n".join(f"{name}\n{diff}" for name, diff in found.items())


@pytest.fixture(scope="module")
def core_results(checkout):
    return pg_regress_results(core_suite(checkout), VERSION)


def test_the_core_schedule(checkout, core_results):
    assert len(core_results) == 230
    assert_same(core_results, pgregress_results(core_suite(checkout), VERSION))


def test_the_extended_protocol_changes_only_what_the_docs_explain(checkout, core_results):
    ours = pgregress_results(core_suite(checkout), VERSION, "--protocol", "extended")
    unnamed_portal, rules_that_select = (
        {"guc", "portals", "sysviews"},
        {"returning", "rules", "with"},
    )
    assert set(differences(core_results, ours)) == {*unnamed_portal, *rules_that_select, "psql"}


@pytest.mark.parametrize("name", CONTRIB)
def test_a_contrib_suite(checkout, name):
    folder = checkout / "contrib" / name
    suite = Suite(folder, folder / "schedule", "contrib_regression")
    assert suite.tests
    assert_same(pg_regress_results(suite, VERSION), pgregress_results(suite, VERSION))
