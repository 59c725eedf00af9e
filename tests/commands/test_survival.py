"""A run outlives its server, its workers and its user's patience, and reports what it has."""

import signal
import subprocess

from pgregress.host.processes import wait_until
from tests.support.postgres import query
from tests.support.project import COMMAND, ONE

ASLEEP = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
SLEEP = "DO 'BEGIN PERFORM pg_sleep(60); END';\n"


def silent(project, **scripts):
    for name, sql in scripts.items():
        project.write({f"sql/{name}.sql": sql, f"expected/{name}.out": sql})


def test_a_test_that_ran_beside_a_crash_is_a_bystander(project, bindir):
    wait = f"WHILE NOT EXISTS ({ASLEEP}) LOOP PERFORM pg_stat_clear_snapshot(); END LOOP"
    kill = "SELECT pg_backend_pid() AS pid \\gset\n\\setenv PID :pid\n"
    kill += f"DO $$ BEGIN {wait}; END $$;\n\\! kill -9 $PID\n{SLEEP}"
    silent(project, culprit=kill, sleeper=SLEEP + "RESET work_mem;\n")
    project.write({"schedule": "test: culprit sleeper\n"})
    assert project.run("run", "--bindir", bindir, "--schedule", "schedule").code == 1
    (crash,), (bystander,) = (project.file(name)["differences"] for name in ("culprit", "sleeper"))
    assert (crash["verdict"], crash["cause"], bystander["verdict"]) == ("crash", None, "crash")
    assert (bystander["cause"]["file"], bystander["cause"]["line"]) == ("culprit", 5)
    assert project.file("sleeper")["matched"] == 1


def test_ctrl_c_cancels_the_query_and_reports_what_finished(project, dsn, server):
    project.write(ONE)
    silent(project, two=SLEEP, unreached="RESET work_mem;\n")
    command = [*COMMAND, "run", "--dsn", dsn]
    with subprocess.Popen(command, cwd=project.root, env=project.environment()) as run:
        assert wait_until(lambda: query(server.conninfo, ASLEEP), 60, pause=0.05)
        run.send_signal(signal.SIGINT)
    assert (run.returncode, query(server.conninfo, ASLEEP)) == (2, [])
    statuses = [file["status"] for file in project.report()["files"]]
    assert (statuses, project.verdicts("two")) == (["match", "differs", "not-run"], {1: "not-run"})


def test_a_killed_worker_makes_the_run_invalid_and_the_rest_still_run(project, dsn):
    project.write(ONE)
    silent(project, fatal="\\! kill -9 $PPID\n")
    result = project.run("run", "--dsn", dsn)
    assert result.code == 2
    assert [file["status"] for file in project.report()["files"]] == ["not-run", "match"]
    assert "fatal: the process running it ended" in result.text
