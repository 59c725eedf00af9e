"""An independent test has its own copy of the database, so no other can change its result."""

import signal
import subprocess
from random import Random

import pytest
import yaml

from pgregress.host.processes import wait_until
from tests.support.campaigns import CAMPAIGN, golden, goldens, silent
from tests.support.postgres import private_server, query
from tests.support.project import COMMAND

MIGRATION = """
CREATE TABLE log (id serial, who text);
SELECT format('ALTER DATABASE %I SET search_path = public, "a b"', current_database()) \\gexec
SELECT format('REVOKE TEMP ON DATABASE %I FROM PUBLIC', current_database()) \\gexec
"""
# Each would show what another test had left behind, or leaves something itself.
ANYWHERE = [
    "INSERT INTO log (who) VALUES ('{}') RETURNING id;",
    "DELETE FROM log WHERE id = 1;",
    "CREATE TABLE IF NOT EXISTS made AS SELECT '{}' AS maker;\nTABLE made;",
    "SELECT format('ALTER DATABASE %I SET work_mem = 77', current_database()) \\gset\n:format;",
]
ON_A_PRIVATE_SERVER = [
    "CREATE ROLE someone;",
    "ALTER ROLE postgres SET geqo = off;",
    "ALTER SYSTEM SET jit = off;",
    "CREATE DATABASE other;",
    "BEGIN; CREATE TABLE held (); PREPARE TRANSACTION '{}';",
    "SELECT current_database(), array_agg(datname ORDER BY datname) FROM pg_database;",
    "SELECT count(*) FROM pg_file_settings WHERE name = 'jit';",
]
LOOK = """TABLE log;
SELECT current_setting('search_path'), current_setting('work_mem'), current_setting('geqo'),
       has_database_privilege('pg_monitor', current_database(), 'temp');
"""


@pytest.mark.parametrize("is_private", [True, False], ids=["private", "on a DSN"])
def test_a_result_is_the_same_under_any_jobs_order_selection_and_shard(desk, bindir, is_private):
    random = Random(4)
    where = ("--bindir", bindir) if is_private else ("--dsn", desk.dsn, "--dbname", "copied")
    statements = ANYWHERE + (ON_A_PRIVATE_SERVER if is_private else [])
    names, files = [f"t{number}" for number in range(9)], {}
    for at, name in enumerate(names):
        is_required = at < 3  # A prepared transaction would keep its database from being copied.
        usable = [each for each in statements if not (is_required and "PREPARE" in each)]
        chosen = random.sample(usable, 3)
        desk.write({f"sql/{name}.sql": "\n".join([LOOK, *chosen, LOOK]).replace("{}", name)})
        files[name] = {
            "requires": random.sample(names[: min(at, 3)], random.randint(0, min(at, 2)))
        }
    campaign = {"migrations": "migration.sql", "independent": True, "files": files}
    desk.write({"migration.sql": MIGRATION, CAMPAIGN: yaml.safe_dump(campaign)})
    assert desk.command("run", *where, "-j1").code == 1
    assert desk.accept("--new").code == 0
    assert ' public, "a b" ' in desk.read("expected/t0.out")
    assert "| f\n" in desk.read("expected/t0.out")

    desk.write({"reversed": "".join(f"test: {name}\n" for name in reversed(names[3:]))})
    for way in (["-j3"], ["--schedule", "reversed"], random.sample(names, 3), ["--shard", "2/3"]):
        result = desk.command("run", *where, *way)
        assert result.code == 0, result.text
    if not is_private:
        assert not query(desk.conninfo, "SELECT FROM pg_database WHERE datname ~ '^copied'")


def test_a_test_sees_just_what_its_prerequisites_left(desk):
    count = "SELECT count(*) AS n FROM t;"
    desk.write(silent("table", "CREATE TABLE t (n int);\n") | golden("c", (count, 2)))
    desk.write(golden("a", "INSERT INTO t VALUES (1);", (count, 1)))
    desk.write(golden("b", "INSERT INTO t VALUES (2);", (count, 1)) | golden("d", (count, 0)))
    files = "{table: strict, c: {requires: [a, b]}, '*': {requires: table}}"
    desk.write({CAMPAIGN: f"independent: true\nfiles: {files}\n"})
    assert desk.command("run", "--dsn", desk.dsn).code == 0
    assert len(desk.report()["files"]) == 5

    desk.write({"sql/a.sql": "\\set ON_ERROR_STOP on\nSELECT 1 / 0;\n"})
    assert desk.command("run", "--dsn", desk.dsn).code == 1
    assert (desk.file("c")["blocked_by"], desk.file("d")["passed"]) == ("a", True)


def test_a_test_may_drop_a_role_that_the_migrations_made(desk, bindir):
    desk.write({"m.sql": "CREATE ROLE app; CREATE TABLE t (); GRANT SELECT ON t TO app;"})
    for name in "ab":
        desk.write(silent(name, "DROP TABLE t;\nDROP ROLE app;\n"))
    flags = "--migrations", "m.sql", "--independent", "-j1", "--bindir", bindir
    assert desk.command("run", *flags).code == 0


def test_a_crash_harms_no_other_test(desk, bindir):
    desk.write({"m.sql": "CREATE UNLOGGED TABLE t AS SELECT 1 AS n;"})
    crash = "SELECT pg_backend_pid() AS p \\gset\n\\setenv P :p\n\\! kill -9 $P\nSELECT 1;\n"
    desk.write(silent("a", crash) | golden("b", ("TABLE t;", 1)))
    desk.command("run", "--migrations", "m.sql", "--independent", "-j1", "--bindir", bindir)
    assert (desk.verdicts("a"), desk.file("b")["passed"]) == ({4: "crash"}, True)


def test_the_dsns_own_database_is_not_taken_for_a_copy(desk):
    desk.write(goldens("a"))
    result = desk.test("--independent")
    assert (result.code, "leave out --use-existing" in result.err) == (2, True)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_two_runs_share_a_server_and_a_stopped_one_leaves_nothing(project, number):
    project.write({"m.sql": "CREATE TABLE t ();"} | goldens("quick"))
    for name in ("slow1", "slow2"):
        project.write(silent(name, f"CREATE ROLE {name};\nSELECT pg_sleep(60);\n"))
    with private_server(dbname="theirs") as server:
        dsn = " ".join(f"{key}={value}" for key, value in server.conninfo.items())
        flags = ["--migrations", "m.sql", "--independent", "-j2", "--dsn", dsn]
        names = "SELECT datname FROM pg_database UNION SELECT rolname FROM pg_roles ORDER BY 1"
        before = query(server.conninfo, names)
        asleep = "SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
        command = [*COMMAND, "run", "slow*", *flags]
        with subprocess.Popen(command, cwd=project.root, env=project.environment()) as slow:
            assert wait_until(lambda: len(query(server.conninfo, asleep)) == 2, 60, pause=0.05)
            assert project.run("run", "quick", *flags).code == 0
            slow.send_signal(number)
        assert wait_until(lambda: not query(server.conninfo, asleep), 20, pause=0.05)
        if number == signal.SIGKILL:

            def cleared():  # The dead run's workers hold its journals for a moment.
                project.run("run", "quick", *flags)
                return query(server.conninfo, names) == before

            assert wait_until(cleared, 30)
        else:
            assert slow.returncode == 2
        assert query(server.conninfo, names) == before
