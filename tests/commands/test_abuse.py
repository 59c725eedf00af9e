"""Whatever befalls a command, it ends in a message and exit code 2, and leaves nothing behind."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from pgregress.host.processes import wait_until
from pgregress.wire.dsn import format_dsn
from tests.support.postgres import query
from tests.support.project import COMMAND, ONE, ONE_OUT, ONE_SQL
from tests.support.wire_endpoint import done, scripted_endpoint

ASLEEP = (
    "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()"
)


def start(project, *args, command=COMMAND, env=None, **streams):
    return subprocess.Popen(
        [*command, *args],
        cwd=project.root,
        env=project.environment(env),
        text=True,
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams},
    )


def after(setup):
    """The command line of a pgregress that first runs `setup`."""
    return [sys.executable, "-c", f"{setup}\nfrom pgregress.__main__ import start; start()"]


def sleeper(project, seconds):
    sql = f"DO 'BEGIN PERFORM pg_sleep({seconds}); END';\n"
    project.write({"sql/sleeper.sql": sql, "expected/sleeper.out": sql})


@pytest.fixture
def existing(conninfo):
    return "--dsn", format_dsn(conninfo), "--use-existing"


@pytest.mark.parametrize(
    "broken",
    ["engine.job.judge_test", "engine.finish.conclude"],
    ids=["in a worker", "in the main process"],
)
def test_an_unforeseen_exception_is_no_test_difference(project, existing, broken, tmp_path):
    project.write(ONE)
    module, _, name = f"pgregress.{broken}".rpartition(".")
    fault = after(f"import {module}; {module}.{name} = lambda *_: 1 / 0")
    env = {"PGREGRESS_CACHE": str(tmp_path / "cache")}
    run = start(project, "run", *existing, command=fault, env=env)
    err = run.communicate()[1]
    assert run.returncode == 2
    assert "unexpected ZeroDivisionError" in err and "Traceback" not in err
    assert "Traceback" in Path(err.split("the details in ")[1].split("\n")[0]).read_text()


def test_a_closed_output_stops_the_run(project, existing):
    project.write(ONE)
    sleeper(project, 0.3)
    with start(project, "run", *existing) as run:
        run.stdout.readline()
        run.stdout.close()
        assert run.stderr.read().endswith("nothing reads its output any more\n")
    assert run.returncode == 2


def test_a_hang_up_under_nohup_changes_nothing(project, existing, conninfo):
    sleeper(project, 0.5)
    nohup = after("import signal; signal.signal(signal.SIGHUP, signal.SIG_IGN)")
    run = start(project, "run", *existing, command=nohup, start_new_session=True)
    assert wait_until(lambda: query(conninfo, ASLEEP), 60, pause=0.02)
    os.killpg(run.pid, signal.SIGHUP)
    assert "PASSED" in run.communicate()[0]


def test_a_killed_run_takes_its_query_along(project, existing, conninfo):
    sleeper(project, 60)
    run = start(project, "run", *existing)
    assert wait_until(lambda: query(conninfo, ASLEEP), 60, pause=0.02)
    run.kill()
    assert run.communicate()[1] == ""
    assert wait_until(lambda: not query(conninfo, ASLEEP), 10, pause=0.02)


def test_a_role_whose_create_is_interrupted_is_still_removed(project, existing, conninfo):
    sql = "BEGIN \\; CREATE ROLE in_flight \\; COMMIT \\; SELECT pg_sleep(0.5);\n"
    project.write({"sql/role.sql": sql})
    run = start(project, "run", *existing)
    assert wait_until(lambda: query(conninfo, ASLEEP), 60, pause=0.02)
    run.terminate()
    assert "interrupted" in run.communicate()[1]
    assert not query(conninfo, "SELECT FROM pg_roles WHERE rolname = 'in_flight'")


def test_a_server_that_stays_down_leaves_reports_with_the_rest_not_run(project):
    sql = "DROP EVERYTHING;\n"
    project.write({"sql/fatal.sql": sql, "expected/fatal.out": sql, **ONE})
    down = []

    def answer(received):
        if down or b"EVERYTHING" in received:
            down.append(True)
            raise ConnectionError
        yield done(b"SET")

    impatient = after("import pgregress.server.remote.server as e; e.RECOVERY_TIMEOUT = 0.2")
    with scripted_endpoint(answer) as conninfo:
        flags = "--dsn", format_dsn(conninfo), "--use-existing"
        run = start(project, "run", *flags, command=impatient)
        assert "did not come back" in run.communicate()[1]
    assert (run.returncode, project.report()["exit_code"]) == (2, 2)
    assert (project.verdicts("fatal"), project.file("one")["status"]) == ({1: "crash"}, "not-run")
    assert "did not come back" in (project.latest / "junit.xml").read_text()


def test_a_group_waits_for_connections_that_the_server_lacks(project, bindir):
    sql = "DO 'BEGIN PERFORM pg_sleep(0.1); END';\n"
    names = [f"t{number}" for number in range(12)]
    for name in names:
        project.write({f"sql/{name}.sql": sql, f"expected/{name}.out": sql})
    project.write({"schedule": f"test: {' '.join(names)}\n"})
    flags = "--bindir", bindir, "--set", "max_connections=8"
    assert project.run("run", "--schedule", "schedule", *flags).code == 0


def test_a_private_server_with_a_full_disk_makes_the_run_invalid(project, bindir):
    sql = "DO $$ BEGIN RAISE disk_full USING MESSAGE = 'No space left on device'; END $$;\n"
    project.write({"sql/fill.sql": sql, "expected/fill.out": sql})
    result = project.run("run", "--bindir", bindir)
    assert result.code == 2
    assert "run out of disk space" in result.err


def test_a_test_whose_name_is_not_utf8_can_be_run_and_merged(project, existing):
    name = os.fsdecode(b"caf\xe9") if sys.platform == "linux" else "café"
    project.write({f"sql/{name}.sql": ONE_SQL, f"expected/{name}.out": ONE_OUT + "more\n"})
    assert project.run("run", *existing, "--shard", "1/1", "--out", "shard").code == 1
    assert project.run("report", "--merge", "shard").code == 1
    assert b"-more" in (project.latest / "regression.diffs").read_bytes()
