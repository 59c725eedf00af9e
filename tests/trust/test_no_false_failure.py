"""A sound suite passes wherever it is, and no command waits for ever."""

import os
import shutil
import signal
import socket
import subprocess
import sys

import pytest

from pgregress.host.processes import wait_until
from pgregress.wire.dsn import format_dsn
from tests.support.campaigns import CAMPAIGN, golden, goldens, silent
from tests.support.postgres import VERSION, bindir_of, open_folder, private_server, query
from tests.support.project import COMMAND, ONE, Project
from tests.support.reviewing import wrong
from tests.support.wire_endpoint import READY, done, error, scripted_endpoint


def python(project, code, env=None):
    command = [sys.executable, "-c", code]
    return subprocess.run(
        command, cwd=project.root, env=project.environment(env), capture_output=True, text=True
    )


def test_a_project_runs_after_its_links_were_copied_as_folders(desk, tmp_path):
    desk.tested(ONE)
    copy = Project(shutil.copytree(desk.root, tmp_path / "copy"))
    assert copy.run("report").code == 0
    assert copy.run("run", "--dsn", desk.dsn, "--use-existing").code == 0
    assert copy.latest.is_symlink()


@pytest.mark.parametrize("flags", [[], ["--serial"]])
def test_our_own_look_ups_stay_out_of_pg_stat_statements(project, flags):
    ours = "SELECT count(*) AS n FROM pg_stat_statements WHERE query !~ 'reset|CREATE ROLE';"
    lines = ["SELECT pg_stat_statements_reset() \\gset", "CREATE ROLE watched;", (ours, 0)]
    project.write(golden("t", *lines))
    with private_server(dbname="shared", preload=("pg_stat_statements",)) as server:
        dsn = format_dsn(server.conninfo)
        result = project.run("run", "--dsn", dsn, "--load-extension", "pg_stat_statements", *flags)
        assert result.code == 0, result.text
        assert not query(server.conninfo, "SELECT FROM pg_roles WHERE rolname = 'watched'")


def test_the_chosen_installations_programs_come_first(project, tmp_path):
    (tmp_path / "pg_dump").write_text("#!/bin/sh\necho another version\n")
    (tmp_path / "pg_dump").chmod(0o755)
    project.write(silent("t", "\\! pg_dump -s -f /dev/null regression\n"))
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    assert project.run("run", "--pg", VERSION, env=env).code == 0


@pytest.mark.parametrize(("flags", "length"), [([], 2), (["--encoding=LATIN1"], 2)])
def test_compat_does_not_pass_on_the_locale_that_python_chose(project, bindir, flags, length):
    project.write(golden("t", ("SELECT length('é') AS n;", length)))
    env = {k: v for k, v in project.environment().items() if not k.startswith(("LANG", "LC_"))}
    words = ["compat", f"--bindir={bindir}", "--temp-instance=tmp", *flags, "t"]
    assert subprocess.run([*COMMAND, *words], cwd=project.root, env=env).returncode == 0


def test_describe_commands_on_an_older_server_print_what_its_psql_would(project):
    script = b"CREATE TABLE t ();\n\\dt\n\\du\n\\dx\n"
    project.write({"sql/t.sql": script})
    project.record("--pg", "13", "--client", "psql")
    assert project.run("run", "--pg", "13").code == 0


def test_the_bundled_libpq_serves_whichever_one_psycopg_chose(project, dsn):
    project.write(ONE)
    code = f"""
import psycopg, pgregress
class Another:
    def __getattr__(self, name): raise AssertionError(name)
psycopg.pq.PGconn = psycopg.pq.Escaping = psycopg.pq.Conninfo = Another()
raise SystemExit(pgregress.run(dsn={dsn!r}).exit_code)
"""
    result = python(project, code)
    assert result.returncode == 0, result.stderr


def test_an_old_pytest_is_not_harmed_and_is_told_what_is_needed(project):
    project.write(ONE | {"test_it.py": "def test_it(): pass"})
    code = """
import pytest, sys
del pytest.Config, pytest.Parser, pytest.FixtureRequest
pytest.__version__ = "6.2.5"
sys.exit(pytest.main(["-p", "pgregress", *{}]))
"""
    env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    assert python(project, code.format([]), env).returncode == 0
    used = python(project, code.format(["--pgregress"]), env)
    assert (used.returncode, "pytest 8" in used.stderr) == (4, True)


def test_a_silent_first_host_is_passed_over_once(project, server):
    project.write(goldens("a", "b", "c"))
    with scripted_endpoint(lambda sql: (), greet=False) as silent_host:
        both = {key: f"{silent_host[key]},{server.conninfo[key]}" for key in ("host", "port")}
        dsn = format_dsn({**server.conninfo, **both, "connect_timeout": "2"})
        assert project.run("run", "--dsn", dsn).code == 0
    assert server.conninfo["host"] in project.report()["endpoint"]["description"]


def test_a_socket_folder_may_have_an_at_sign(project, server):
    project.write(ONE)
    with open_folder() as folder:
        (folder / "a@b").symlink_to(server.conninfo["host"])
        host = str(folder / "a@b").replace("/", "%2F").replace("@", "%40")
        uri = f"postgresql://postgres@{host}:{server.conninfo['port']}/postgres"
        assert project.run("run", "--dsn", uri).code == 0


def test_an_error_with_no_ready_message_ends_the_run_and_names_the_step(project):
    def answer(sql):
        yield error(b"no").removesuffix(READY) if b"CREATE DATABASE" in sql else done(b"SELECT 0")

    project.write(ONE)
    with scripted_endpoint(answer) as conninfo:
        result = project.run("run", "--dsn", format_dsn(conninfo))
    assert (result.code, "cannot create database" in result.err) == (2, True)


def test_a_create_database_that_never_ends_can_be_interrupted(project):
    asked = []

    def answer(sql):
        asked.append(b"CREATE DATABASE" in sql)
        yield b"" if asked[-1] else done(b"SELECT 0")

    project.write(ONE)
    with scripted_endpoint(answer) as conninfo:
        command = [*COMMAND, "run", "--dsn", format_dsn(conninfo)]
        with subprocess.Popen(command, cwd=project.root, env=project.environment()) as run:
            try:
                assert wait_until(lambda: any(asked), 30)
                run.terminate()
                assert run.wait(30) == 2
            finally:
                run.kill()


def test_an_install_behind_a_silent_proxy_gives_up(project, scratch_place):
    code = "from pgregress.host import conda; conda.SILENCE = 1; import pgregress.cli as c; "
    code += "c.main(['server', 'install', '17.1'])"
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        address = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        env = dict.fromkeys(("HTTPS_PROXY", "https_proxy", "ALL_PROXY"), address)
        env |= {"NO_PROXY": "", "no_proxy": "", "PGREGRESS_CACHE": str(scratch_place)}
        result = python(project, code, env)
    assert (result.returncode, "no answer for 1 s" in result.stderr) == (2, True)


def test_a_pipe_in_the_place_of_a_file_is_refused(desk):
    desk.write(ONE | {"sql/t.sql": "SELECT;\n"})
    os.mkfifo(desk.root / "expected/t.out")
    result = desk.test()
    assert (result.code, "t.out" in result.err) == (2, True)


def test_a_backend_that_ignores_the_cancel_is_terminated_on_an_old_server(project):
    stubborn = (
        "DO $$BEGIN LOOP BEGIN PERFORM pg_sleep(9); EXCEPTION WHEN query_canceled THEN END; "
        "END LOOP; END$$;"
    )
    others = "SELECT count(*) AS n FROM pg_stat_activity WHERE query ~ '^DO';"
    project.write(golden("t", stubborn, (others, 0)))
    assert project.run("run", "--bindir", bindir_of("13"), "--timeout", "300ms").code == 1
    assert project.verdicts("t") == {1: "timeout"}


def test_a_gate_of_many_standalone_slices_stops_when_told_to(project, dsn):
    slices = "".join(f"      s{n}: {{lines: {n}, needs: []}}\n" for n in range(1, 2001))
    project.write(golden("t", *((f"SELECT 1 AS n; -- {n}", 1) for n in range(2000))))
    project.write({CAMPAIGN: f"files:\n  t:\n    mode: discovery\n    slices:\n{slices}"})
    assert project.run("rebase").code == 0
    command = [*COMMAND, "gate", "--dsn", dsn]
    with subprocess.Popen(
        command, cwd=project.root, env=project.environment(), stdout=subprocess.PIPE
    ) as gate:
        next(line for line in gate.stdout if b"t[s1]" in line)
        gate.send_signal(signal.SIGTERM)
        gate.communicate(timeout=20)  # not a speed limit: judging every slice takes minutes
    assert gate.returncode == 2
    assert project.report()["files"][-1]["status"] == "not-run"


@pytest.mark.parametrize("other", ["v_1", "v.pg9"])
@pytest.mark.parametrize("edited", [(1, 2, 3), (1,)])
def test_an_expected_file_that_an_edit_left_behind_is_named(desk, other, edited):
    desk.write(golden("v", 1, 2))
    desk.write({f"expected/{other}.out": golden("v", wrong(1), 2)["expected/v.out"]})
    assert "can no longer match" not in desk.command("check").text
    desk.tested({"sql/v.sql": golden("v", *edited)["sql/v.sql"]})
    for result in (desk.accept("--yes"), desk.command("check")):
        assert f"{other}.out" in result.text and "can no longer match" in result.text


def test_the_first_ten_annotations_cover_ten_files(desk, monkeypatch):
    for number in range(15):
        desk.write(golden(f"t{number}", wrong(1), wrong(2), wrong(3)))
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    annotations = [line for line in desk.test().out.split("\n") if line.startswith("::error")]
    assert len({line.partition(",")[0] for line in annotations[:10]}) == 10


def test_the_api_runs_inside_a_process_pool(project, dsn):
    project.write(ONE)
    code = f"""
import multiprocessing, pgregress
def job(_): return pgregress.run(dsn={dsn!r}).exit_code
with multiprocessing.get_context("fork").Pool(1) as pool: print(pool.map(job, [0]))
"""
    assert python(project, code).stdout == "[0]\n"
