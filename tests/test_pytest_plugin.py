"""The pytest plugin, in pytest sessions of its own."""

import subprocess
import sys
from xml.etree import ElementTree

import pytest

from tests.support.campaigns import CAMPAIGN, golden, goldens
from tests.support.postgres import VERSION

SUITE = {
    **golden("setup", "CREATE TABLE t AS SELECT 1 AS n;"),
    **golden("reads", ("TABLE t;", 1)),
    **golden("wrong", ("TABLE t;", 2)),
    **golden("young", 1, ("SELECT 2 AS n;", 3)),
    **goldens("grown", "later", "never"),
    CAMPAIGN: """
files:
  setup: strict
  reads: {mode: strict, requires: [setup], tags: [quick]}
  wrong: strict
  young: {mode: discovery, slices: {good: 1, bad: 2}}
  grown: discovery
  later: {mode: backlog, reason: partitioning}
  never: {mode: out-of-scope, reason: storage}
""",
}
VERDICTS = {
    "setup": "passed",
    "reads": "passed",
    "wrong": "failure: wrong-result at wrong:1",
    "young": "skipped: discovery",
    "young[good]": "passed",
    "young[bad]": "failure: wrong-result at young:2",
    "grown": "passed",
    "later": "skipped: backlog: partitioning",
    "never": "skipped: out-of-scope: storage",
}


@pytest.fixture
def session(project):
    """Runs pytest, and returns what it printed with each item's outcome."""

    def run(*words, env=None):
        junit = project.root.parent / "junit.xml"
        junit.write_text("<none/>")
        done = subprocess.run(
            [sys.executable, "-m", "pytest", "-p", "pgregress", f"--junitxml={junit}", *words],
            cwd=project.root,
            env=project.environment({"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", **(env or {})}),
            capture_output=True,
            text=True,
            timeout=300,
        )
        done.items = {
            case.get("name").partition("@")[0]: next(map(_told, case), "passed")
            for case in ElementTree.parse(junit).iter("testcase")
        }
        return done

    return run


def _told(element):
    return f"{element.tag}: {element.get('message').splitlines()[0]}"


def runs_in(project):
    return len(list(project.latest.parent.glob("2*")))


def verdicts(report):
    return {
        file["name"]: (file["status"], file["statements"], file["matched"], file["passed"])
        for file in report["files"]
    }


def test_it_is_inert_until_configured(project, session):
    check = """
import sys
def test_nothing_more_is_loaded():
    assert [name for name in sys.modules if "pgregress." in name] == ["pgregress.pytest_plugin"]
"""
    project.write(SUITE | {"test_inert.py": check})
    assert session().items == {"test_nothing_more_is_loaded": "passed"}


def test_files_and_slices_are_items(project, session, dsn):
    project.write(SUITE | {"pytest.ini": "[pytest]\npgregress_campaign = default\n"})
    done = session("--pgregress-dsn", dsn)
    assert list(done.items.items()) == list(VERDICTS.items())
    assert "-  2\n" in done.stdout and "1 xfailed, 1 xpassed" in done.stdout
    again = session("--last-failed", "--pgregress-dsn", dsn)
    assert list(again.items) == ["wrong", "young[bad]"]


@pytest.mark.parametrize("words", [["-k", "quick"], ["sql/reads.sql::reads"]])
def test_a_selection_runs_its_prerequisites_and_no_more(project, session, dsn, words):
    project.write(SUITE)
    assert session("--pgregress", *words, env={"PGREGRESS_DSN": dsn}).items == {"reads": "passed"}
    assert list(verdicts(project.report())) == ["setup", "reads"]


def test_naming_other_tests_leaves_the_suite_out(project, session):
    ini = "[pytest]\npgregress_campaign = default\n"
    project.write(SUITE | {"pytest.ini": ini, "tests/test_it.py": "def test_it(): pass"})
    assert session("tests").items == {"test_it": "passed"}


def test_a_harness_problem_is_an_error_of_every_item(project, session, dsn):
    project.write(SUITE | golden("grown", "\\h"))
    done = session("--pgregress", "--pgregress-dsn", dsn)
    kinds = {name: told.partition(":")[0] for name, told in done.items.items()}
    assert kinds == dict.fromkeys(VERDICTS, "error") | {"later": "skipped", "never": "skipped"}
    done = session("--pgregress-campaign", "absent")
    assert done.returncode == pytest.ExitCode.USAGE_ERROR and "no campaign" in done.stderr


def test_workers_share_one_run_on_one_endpoint(project, session, dsn):
    project.write(SUITE)
    assert session("--pgregress", "--pgregress-dsn", dsn, "-p", "xdist", "-n2").items == VERDICTS
    assert runs_in(project) == 1


def test_the_bundled_suite_gives_a_plain_runs_verdicts_however_it_is_spread(project, session, dsn):
    rounding = "--env=PGOPTIONS=-cextra_float_digits=-9"  # some files pass with it, and some fail
    flags = ["-c", "bundled", "--dsn", dsn, rounding]
    assert project.run("run", *flags).code == 1
    plain = verdicts(project.report())

    for shard in "12":
        project.run("run", *flags, "--shard", f"{shard}/2", "--out", shard)
    assert project.run("report", "--merge", "1", "2").code == 1
    assert verdicts(project.report()) == plain

    spread = ["-p", "xdist", "-n2", "--dist=loadgroup", "--pgregress-shards=2"]
    words = ["--pgregress-campaign=bundled", f"--pgregress-options={rounding}"]
    items = session(*spread, *words, "--pgregress-dsn", dsn).items
    assert {name: told == "passed" for name, told in items.items()} == {
        name: passed for name, (*_, passed) in plain.items()
    }


def test_the_fixtures_give_a_private_server_and_roll_back(project, session):
    tests = """
import psycopg, pytest

@pytest.mark.parametrize("turn", [1, 2])
def test_creates(pgregress_connection, pgregress_server, turn):
    pgregress_connection.execute("CREATE TABLE t (name citext)")
    with pytest.raises(psycopg.ProgrammingError):
        pgregress_connection.commit()
    assert pgregress_connection.info.host == pgregress_server.conninfo["host"]

def test_escapes(pgregress_connection):
    pgregress_connection.execute("COMMIT")
"""
    project.write({"test_them.py": tests})
    options = f"--pgregress-options=--pg {VERSION} --load-extension citext"
    elsewhere = {"PGREGRESS_DSN": f"host={project.root}", "PGSERVICE": "absent"}
    items = session(options, env=elsewhere).items
    assert "may not have been rolled back" in items.pop("test_escapes")
    assert items == {"test_creates[1]": "passed", "test_creates[2]": "passed"}


FIXTURE_TESTS = """
from hypothesis import given, settings, strategies
import pytest

@pytest.mark.parametrize("turn", [1, 2])
def test_copy(pgregress_database, turn):
    with pgregress_database.connect() as db:
        db.execute("CREATE ROLE mine")
        assert db.execute("INSERT INTO orders DEFAULT VALUES RETURNING id").fetchone() == (1,)
        db.commit()

def test_connection(pgregress_connection):
    assert pgregress_connection.execute("TABLE orders").fetchall() == []

@settings(derandomize=True, database=None, deadline=None)
@given(strategies.integers(0, 10_000))
def test_halves(pgregress_transaction, cents):
    with pgregress_transaction() as db:
        db.execute("INSERT INTO orders DEFAULT VALUES")
        assert db.execute("SELECT count(*) FROM orders").fetchone() == (1,)
        assert db.execute("SELECT 2 * half(%s)", [cents]).fetchone() == (cents,)
"""


def test_fixtures_have_the_migrated_schema_and_serve_hypothesis(project):
    half = "CREATE FUNCTION half(cents int) RETURNS int RETURN cents / 2;"
    project.write(
        {"m.sql": f"CREATE TABLE orders (id serial); {half}", "test_it.py": FIXTURE_TESTS}
    )
    project.write({"schedules/default.yaml": "migrations: m.sql\npg: 18.3\n", "sql/.keep": ""})
    result = project.pytest("-p", "_hypothesis_pytestplugin", "test_it.py")
    assert "1 failed, 3 passed" in result.out
    assert "cents=1," in result.out and "HealthCheck" not in result.out
    project.write({"m.sql": "SELECT 1 / 0;"})
    assert "m.sql:1: ERROR:  division by zero" in project.pytest("-k", "test_connection").out
