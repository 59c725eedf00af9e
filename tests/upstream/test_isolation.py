"""PostgreSQL's isolation specs give pg_isolation_regress's results, byte for byte."""

import re
import shutil

from tests.support.pg_regress import isolation_suite, pg_regress_results, pgregress_results
from tests.support.postgres import VERSION
from tests.upstream.test_parity import assert_same

LOCKS = re.compile("deadlock|lock-update|nowait|skip-locked|timeouts")
HIDE = "ALTER FUNCTION pg_catalog.pg_isolation_test_session_is_blocked RENAME TO hidden;"


def test_the_schedule(checkout):
    suite = isolation_suite(checkout)
    assert len(suite.tests) == 119
    assert_same(pg_regress_results(suite, VERSION), pgregress_results(suite, VERSION))


def test_a_campaign_over_them(checkout, project):
    flags = "--upstream", "REL_18_3", "--kind", "isolation", "--from", checkout
    assert "119 discovery, 2 backlog" in project.run("init", *flags).out
    result = project.run("admit", "two-ids", "deadlock-soft")
    assert result.code == 0, result.text
    assert project.read("schedules/default.yaml").count(": strict") == 2


def test_blocked_after_without_the_servers_function(checkout, project):
    suite = isolation_suite(checkout)
    names = list(filter(LOCKS.search, suite.tests))
    shutil.copytree(suite.folder, project.root, dirs_exist_ok=True, copy_function=shutil.copyfile)
    project.root.chmod(0o755)
    (project.root / "expected").chmod(0o755)
    project.write({"sql/hide.sql": HIDE, "expected/hide.out": HIDE + "\n"})
    project.write({"schedule": "".join(f"test: {name}\n" for name in ["hide", *names])})
    flags = "--pg", VERSION, "--schedule", "schedule", "--dbname", suite.dbname
    assert "--blocked-after" in project.run("run", "hide", names[0], *flags).text
    result = project.run("run", "hide", *names, *flags, "--blocked-after", "200ms")
    assert (result.code, len(names)) == (0, 24), result.text
