"""A run takes nothing that is not its own, leaves nothing behind, and tells no secret."""

import shutil

import pytest

from pgregress.wire.dsn import format_dsn
from tests.support.campaigns import golden, goldens, repository, silent
from tests.support.postgres import private_server, query
from tests.support.project import ONE, Project
from tests.support.reviewing import wrong

PASSWORD = "canary-4f9c2e"
WAYS_TO_RUN = [[], ["--serial"], ["--client", "psql"]]


@pytest.fixture(scope="module")
def own_server():
    """A server whose whole cluster these tests may change."""
    with private_server(dbname="shared", port=0, settings=(("wal_level", "logical"),)) as database:
        yield database


@pytest.fixture
def own_dsn(own_server):
    return format_dsn({**own_server.conninfo, "dbname": "postgres"})


def names(server, catalog, column):
    return {name for (name,) in query(server.conninfo, f"SELECT {column} FROM {catalog}")}


@pytest.mark.parametrize("flags", WAYS_TO_RUN)
@pytest.mark.parametrize(
    ("noun", "ours"),
    [
        ("DATABASE", "CREATE DATABASE scratch;\nDROP DATABASE scratch;\n"),
        ("ROLE", "BEGIN;\nCREATE ROLE scratch;\nROLLBACK;\n"),
        ("ROLE", "CREATE ROLE scratch;\nDO $$BEGIN EXECUTE 'DROP ROLE scr' || 'atch'; END$$;\n"),
    ],
)
def test_nothing_is_dropped_by_name_alone(project, own_server, own_dsn, bindir, flags, noun, ours):
    someone_else = f'\\! {bindir}/psql -Xq -d postgres -c "$THEIRS"\n'
    project.write(silent("t", ours + someone_else) | silent("u", "CREATE ROLE really_ours;\n"))
    env = {"THEIRS": f"CREATE {noun} scratch"}
    assert project.run("run", "--dsn", own_dsn, *flags, env=env).code == 0
    query(own_server.conninfo, f"DROP {noun} scratch")  # fails if it is gone
    assert "really_ours" not in names(own_server, "pg_roles", "rolname")


@pytest.mark.parametrize("statement", ["DROP DATABASE regression;", "\\c regression"])
def test_an_included_file_cannot_reach_a_database_whose_name_was_taken(
    project, own_server, own_dsn, statement
):
    query(own_server.conninfo, "CREATE DATABASE regression")
    project.write(silent("t", "\\i part.sql\n") | {"part.sql": statement})
    result = project.run("run", "--dsn", own_dsn, "--dbname", "other")
    query(own_server.conninfo, "DROP DATABASE regression")
    assert (result.code, "the tests name it" in result.err) == (2, True)


def everything_written(project, *results):
    files = (path.read_text("latin-1") for path in project.root.rglob("*") if path.is_file())
    return "\n".join([*files, *(result.text for result in results)])


@pytest.mark.parametrize("client", ["builtin", "psql"])
@pytest.mark.parametrize("inherited", [False, True])
def test_a_child_program_gets_a_password_file_and_no_password(
    project, own_server, own_cache, bindir, client, inherited
):
    role = f"keeper_{client}_{inherited}".lower()
    query(own_server.conninfo, f"CREATE ROLE {role} SUPERUSER LOGIN PASSWORD '{PASSWORD}'")
    child = f"\\! {bindir}/psql -XwAt -d regression -c \"SELECT 'got' || ' in'\"\n"
    project.write({"sql/t.sql": f"\\! env | grep ^PG\n{child}", "expected/t.out": ""})
    secret = "" if inherited else f":{PASSWORD}"
    uri = f"postgresql://{role}{secret}@127.0.0.1:{own_server.conninfo['port']}/postgres"
    env = {"PGREGRESS_CACHE": str(own_cache)} | ({"PGPASSWORD": PASSWORD} if inherited else {})
    result = project.run("run", "--dsn", uri, "--client", client, env=env)
    assert (result.code, "got in" in result.out) == (1, True)
    assert PASSWORD not in everything_written(project, result)
    assert PASSWORD not in everything_written(Project(own_cache / "journals"))


@pytest.mark.parametrize("command", ["run", "gate", "admit", "compare", "show", "accept", "fuzz"])
@pytest.mark.parametrize(
    "dsn", [f"postgresql://me:{PASSWORD}@127.0.0.1/db", f"host=127.0.0.1 password={PASSWORD}"]
)
def test_a_dsn_in_the_place_of_a_test_is_not_repeated(desk, command, dsn):
    desk.tested(ONE, {"schedules/default.yaml": "files: {one: strict}"})
    result = desk.command(command, dsn)
    assert result.code == 2
    assert PASSWORD not in everything_written(desk, result)
    assert command != "run" or "--dsn" in result.err


@pytest.mark.parametrize(
    "dsn",
    [
        f"host=/nowhere;user=me;password={PASSWORD}",
        f"host=/nowhere; user=me; password={PASSWORD}",
        f"host=/nowhere,user=me,password={PASSWORD}",
        f"postgresql://%2Fnowhere/db;password={PASSWORD}",
        f"Host=/nowhere;Username=me;Password={PASSWORD}",
    ],
)
def test_a_dsn_with_other_separators_is_refused(desk, dsn):
    desk.write(ONE)
    result = desk.command("run", "--dsn", dsn)
    assert (result.code, "the DSN is not valid" in result.err) == (2, True)
    assert PASSWORD not in everything_written(desk, result)


def test_only_a_folder_that_a_run_made_is_emptied(desk):
    desk.tested(ONE | {"art/results/mine.txt": "precious"})
    assert desk.command("report", "--json", "art/report.json").code == 0
    before = desk.snapshot()
    assert desk.test("--out", "art").code == 2
    assert desk.snapshot() == before


@pytest.mark.parametrize("out", ["o", "../outside"])
def test_accept_in_a_copy_leaves_the_original_alone(desk, tmp_path, out):
    desk.write(golden("t", wrong(1)))
    assert desk.test("--out", out).code == 1
    copy = Project(shutil.copytree(desk.root, tmp_path / "copy", symlinks=True))
    before = desk.snapshot()
    assert copy.run("accept", "--yes").code == 0
    assert desk.snapshot() == before
    assert copy.read("expected/t.out") == golden("t", 1)["expected/t.out"]


def test_accept_in_a_copy_does_not_reach_a_suite_outside_it(desk, tmp_path):
    outside = Project(tmp_path / "outside")
    outside.write(golden("t", wrong(1)))
    assert desk.test("--suite", outside.root).code == 1
    copy = Project(shutil.copytree(desk.root, tmp_path / "deeper/copy", symlinks=True))
    assert copy.run("accept", "--yes").code == 2
    assert outside.read("expected/t.out") == golden("t", 0)["expected/t.out"].replace(
        "0 AS", "1 AS"
    )


@pytest.mark.parametrize("flags", WAYS_TO_RUN)
def test_settings_of_the_cluster_are_put_back(project, own_server, own_dsn, flags):
    before = [
        'ALTER SYSTEM SET search_path = a, "B c", public',
        "ALTER ROLE postgres SET random_page_cost = 3",
    ]
    for sql in before:
        query(own_server.conninfo, sql)
    listing = """SELECT name || setting FROM pg_file_settings WHERE sourcefile ~ 'auto'
        UNION SELECT (setrole, setdatabase, unnest(setconfig))::text FROM pg_db_role_setting"""
    saved = set(query(own_server.conninfo, listing))
    script = (
        "ALTER SYSTEM SET work_mem = '13MB';\nALTER SYSTEM RESET search_path;\n"
        "ALTER ROLE postgres RESET ALL;\nALTER DATABASE shared SET geqo = off;\n"
        "SELECT pg_reload_conf() \\gset\n"
    )
    project.write(silent("t", script))
    assert project.run("run", "--dsn", own_dsn, *flags).code == 0
    assert set(query(own_server.conninfo, listing)) == saved
    assert query(own_server.conninfo, "SHOW work_mem") == [("4MB",)]
    query(own_server.conninfo, "ALTER SYSTEM RESET ALL")


def test_what_cannot_be_put_back_is_named(project, own_server, own_dsn):
    project.write(silent("t", "DO $$BEGIN CREATE ROLE out_of_sight; END$$;\n"))
    result = project.run("run", "--dsn", own_dsn)
    query(own_server.conninfo, "DROP ROLE out_of_sight")
    assert (result.code, "out_of_sight" in result.text) == (0, True)


def test_a_subscriber_keeps_no_database_or_slot_alive(project, own_server, own_dsn):
    source = format_dsn({**own_server.conninfo, "dbname": "regression"}).replace("'", "")
    script = f"""\\set ECHO none
CREATE TABLE t (n int PRIMARY KEY);
CREATE PUBLICATION p FOR TABLE t;
SELECT pg_create_logical_replication_slot('s', 'pgoutput') \\gset
CREATE DATABASE subscriber;
\\c subscriber
CREATE TABLE t (n int PRIMARY KEY);
CREATE SUBSCRIPTION s CONNECTION '{source}' PUBLICATION p WITH (create_slot = false);
DO $$BEGIN
    WHILE NOT (SELECT active FROM pg_replication_slots WHERE slot_name = 's')
    LOOP PERFORM pg_sleep(0.01); END LOOP;
END$$;
"""
    project.write({"sql/t.sql": script, "expected/t.out": "\\set ECHO none\n"})
    result = project.run("run", "--dsn", own_dsn)
    assert (result.code, project.report()["warnings"]) == (0, [])
    assert not {"regression", "subscriber"} & names(own_server, "pg_database", "datname")
    assert not names(own_server, "pg_replication_slots", "slot_name")


def test_a_runaway_insert_is_ended_at_the_private_servers_limit(project):
    sql = "CREATE TABLE t AS SELECT generate_series(1, 1e9::int), repeat('x', 1000);\n"
    project.write(silent("a", sql) | goldens("b"))
    result = project.run("run", env={"PGREGRESS_MAX_CLUSTER_MB": "150"})
    assert (result.code, "150 MB" in result.err) == (2, True)
    assert project.file("b")["status"] == "not-run"


def test_a_checkout_that_git_refuses_is_not_taken_as_it_is(project, tmp_path):
    checkout = repository(tmp_path / "checkout", {"v1": goldens("a"), "v2": goldens("b")})
    env = {"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1", "GIT_CONFIG_GLOBAL": "/dev/null"}
    env["GIT_CONFIG_NOSYSTEM"] = "1"
    result = project.run("init", "--upstream", "v1", "--from", checkout, env=env)
    assert (result.code, "ownership" in result.err) == (2, True)
    assert not (project.root / "schedules").exists()
