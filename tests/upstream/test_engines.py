"""Ten of PostgreSQL's files on real engines that are not plain PostgreSQL, unattended."""

import json
import tempfile
from pathlib import Path

import pytest

from pgregress.host.account import server_account
from tests.support import engines
from tests.support.postgres import private_server

TESTS = "boolean int4 case delete select_having jsonb expressions transactions copy2".split()  # noqa: SIM905
STATEMENTS = 2255
CAMPAIGN = "schedules/default.yaml"


@pytest.fixture
def discover(project, checkout):
    lines = [f"suite: {checkout}/src/test/regress", "files:", "  test_setup: discovery"]
    lines += [f"  {name}: {{mode: discovery, requires: [test_setup]}}" for name in TESTS]
    scripts = {path.stem for path in checkout.glob("src/test/regress/sql/*.sql")}
    others = sorted(scripts - {"test_setup", *TESTS})
    lines += [f"  {name}: {{mode: backlog, reason: ten files are enough}}" for name in others]
    project.write({CAMPAIGN: "\n".join(lines)})

    def discover(*flags):
        result = project.run("run", "--psql-version", "18.3", "--timeout", "10s", *flags)
        files = project.report()["files"]
        assert (result.code, project.report()["problems"]) == (0, []), result.text
        assert sum(file["statements"] for file in files) == STATEMENTS
        assert all(file["status"] != "not-run" for file in files)
        return {file["name"]: file["differences"] for file in files}

    return discover


def followers(differences, name, line):
    """Of one statement, directly or through others."""
    reached, found = {(name, line)}, []
    for file, in_file in differences.items():
        for each in in_file:
            if each["cause"] and (each["cause"]["file"], each["cause"]["line"]) in reached:
                reached.add((file, each["line"]))
                found.append((file, each))
    return found


def test_h2_has_one_bug_among_its_many_exceptions(discover, tmp_path):
    with engines.running(engines.h2(tmp_path)) as h2:
        differences = discover("--dsn", h2.dsn, "--use-existing")
    everything = [each for file in differences.values() for each in file]
    assert sum("Exception" in each["actual"] for each in everything) > 1500
    internal = [
        (each["sql"], each["group"]) for each in everything if each["verdict"] == "internal"
    ]
    assert internal == [("create type myint;", "NullPointerException")]


def test_duckdb_loses_a_file_to_one_missing_type(discover, tmp_path):
    with engines.running(engines.duckdb(tmp_path)) as duckdb:
        differences = discover("--dsn", duckdb.dsn, "--use-existing")
    root = differences["delete"][0]
    assert (root["group"], root["cause"]) == ("type serial", None)
    assert len(followers(differences, "delete", root["line"])) == 9


def test_pglite_is_restarted_and_its_unread_fixtures_are_blamed(discover, project, tmp_path):
    with engines.running(engines.pglite(tmp_path)) as pglite:
        flags = ["--use-existing", "--serial", "--restart-command", pglite.restart_command]
        differences = discover("--dsn", pglite.dsn, *flags, "--env", "PGCONNECT_TIMEOUT=5")
    assert "timeout" in {each["verdict"] for each in differences["jsonb"]}
    assert [each["cause"]["file"] for each in differences["transactions"]] == ["test_setup"] * 6
    warnings = [each["cause"] for each in project.report()["warnings"]]
    assert warnings.count("the server cannot read the suite's data files") == 1


def add_keys(project, engine, *keys):
    lines = [f"reset-command: {json.dumps(engine.restart_command)}", "timeout: 10s", *keys]
    project.write({CAMPAIGN: "\n".join([*lines, project.read(CAMPAIGN)])})


def test_pglite_runs_from_keys_with_clean_sessions_and_no_copy(discover, project, tmp_path):
    with engines.running(engines.pglite(tmp_path)) as pglite:
        add_keys(project, pglite, "serial: true", "client-inserts: true")
        differences = discover("--dsn", pglite.dsn)
    assert "DISCARD ALL" in project.report()["endpoint"]["session_resets"]
    assert differences["transactions"] == []  # It runs after a restart, on the fixtures' rows.


def test_duckdb_is_admitted_and_gated_through_its_reset_command(discover, project, tmp_path):
    with engines.running(engines.duckdb(tmp_path)) as duckdb:
        add_keys(project, duckdb)
        admitted = project.run("admit", "--all", "--dsn", duckdb.dsn)
        assert (admitted.code, "did not match again" in admitted.out) == (0, False), admitted.text
        assert project.run("gate", "--dsn", duckdb.dsn).code == 0


def test_a_run_on_pg_mem_ends_by_itself(discover, project, tmp_path):
    with engines.running(engines.pg_mem(tmp_path)) as pg_mem:
        result = project.run("run", "boolean", "--dsn", pg_mem.dsn, "--use-existing")
    assert (result.code, "ReadyForQuery" in result.err) == (2, True), result.text


@pytest.mark.parametrize("settings", [(), ("ignore_startup_parameters = options",)])
def test_pgbouncer_gives_postgresql_s_own_results(discover, project, settings):
    with private_server(dbname="other") as server, tempfile.TemporaryDirectory() as folder:
        server_account().give(Path(folder))
        with engines.running(engines.pgbouncer(Path(folder), server.conninfo, *settings)) as pooler:
            differences = discover("--dsn", pooler.dsn)
    assert [name for name, found in differences.items() if found] == ["test_setup", "copy2"]
    assert "IntervalStyle" in project.report()["endpoint"]["applied_with_set"]


def test_copy_data_read_as_sql_is_traced_to_the_missing_type(discover):
    differences = discover("--pg", "18.3")
    root = differences["copy2"][0]
    found = [each["cause"]["reason"] for _, each in followers(differences, "copy2", root["line"])]
    assert root["group"] == "type widget"
    assert len(found) == len(differences["copy2"]) - 1
    assert "COPY data read as SQL" in found
