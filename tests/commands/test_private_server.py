"""A run on a private server: the same from any shell, and gone however it ends."""

import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from pgregress.host.processes import wait_until
from tests.support.postgres import LIST_PROCESSES, VERSION
from tests.support.project import COMMAND, ONE

PG = ("--pg", VERSION)
BARE = "\\set ECHO none\n\\pset format unaligned\n\\pset tuples_only on\n"


def golden(name, sql, output):
    """A test whose expected file holds just the values."""
    return {f"sql/{name}.sql": BARE + sql, f"expected/{name}.out": "\\set ECHO none\n" + output}


def processes_in(folder):
    listing = subprocess.getoutput(LIST_PROCESSES, errors="replace")
    return [line for line in listing.splitlines() if str(folder) in line]


def test_the_callers_shell_changes_neither_results_nor_the_server(project, scratch_place):
    sql = (
        "SELECT w FROM (VALUES ('pear'), ('Plum')) t(w) ORDER BY w;\n"
        "SELECT timestamptz '1850-06-01 12:00+00', current_setting('geqo'), current_user;\n"
    )
    project.write(golden("t", sql, "Plum\npear\nSat Jun 01 04:07:02 1850 LMT|on|postgres\n"))
    shell = {"LANG": "de_DE.UTF-8", "LC_ALL": "tr_TR.UTF-8", "TZ": "Asia/Tokyo", "PGTZ": "UTC"}
    libpq = {"PGHOST": str(scratch_place), "PGHOSTADDR": "nonsense", "PGSERVICE": "absent"}
    libpq |= {"PGUSER": "absent", "PGOPTIONS": "-c geqo=off", "PGCLIENTENCODING": "LATIN1"}
    result = project.run("run", *PG, env=shell | libpq)
    assert result.code == 0, result.text
    assert project.report()["endpoint"]["settings"]["TimeZone"] == "America/Los_Angeles"


def test_a_campaign_can_set_another_zone(project):
    project.write(
        golden("t", "SELECT timestamptz '2000-01-01+00';\n", "Sat Jan 01 09:00:00 2000 JST\n")
    )
    project.write({"schedules/default.yaml": "env: {PGTZ: Asia/Tokyo}\nfiles: {t: strict}\n"})
    assert project.run("run", *PG).code == 0
    assert project.report()["endpoint"]["settings"]["TimeZone"] == "Asia/Tokyo"


def test_programs_that_a_test_starts_reach_the_same_server(project, bindir):
    sql = (
        "CREATE TABLE t AS SELECT 5;\n"
        f"\\! {bindir}/psql -XAt -d regression -c 'TABLE t'\n"
        "SELECT * FROM dblink('dbname=regression', 'TABLE t') t(n int);\n"
    )
    project.write(golden("t", sql, "5\n5\n"))
    result = project.run("run", *PG, "--load-extension", "dblink")
    assert result.code == 0, result.text


def test_the_server_reads_and_writes_files_of_a_checkout_in_a_closed_home(project):
    sql = (
        "\\getenv src PG_ABS_SRCDIR\n\\getenv build PG_ABS_BUILDDIR\n"
        "\\set a :src '/data/a.txt'\n\\set b :src '/more/b.txt'\n\\set c :build '/results/c.txt'\n"
        "CREATE TABLE t (n int);\nCOPY t FROM :'a';\nCOPY t FROM :'b';\nCOPY t TO :'c';\n"
        "\\echo `cat :'c'`\n"
    )
    project.write(golden("t", sql, "1\n2\n") | {"data/a.txt": "1\n", "more/b.txt": "2\n"})
    project.root.chmod(0o700)
    (project.root / "data/a.txt").chmod(0o600)
    modes = {path: path.stat().st_mode for path in (project.root, *project.root.rglob("*"))}

    result = project.run("run", *PG)
    assert result.code == 0, result.text
    assert (project.latest / "results/c.txt").read_text() == "1\n2\n"
    assert modes == {path: path.stat().st_mode for path in modes}

    project.write({"data/a.txt": "3\n"})
    assert project.run("run", *PG).code == 1


def test_the_server_can_overwrite_a_file_that_a_shell_command_made(project, bindir):
    sql = "\\getenv dir PG_ABS_BUILDDIR\n\\set file :dir /results/shared\n"
    sql += "\\! touch $PG_ABS_BUILDDIR/results/shared\nCOPY (SELECT 1) TO :'file';\n"
    project.write({"sql/both.sql": sql, "expected/both.out": sql})
    assert project.run("run", "--bindir", bindir).code == 0


def test_a_killed_backend_is_a_crash_with_its_log_and_the_next_test_passes(project):
    kill = "SELECT pg_backend_pid() AS pid \\gset\n\\setenv PID :pid\n\\! kill -9 $PID\nSELECT 1;\n"
    project.write(ONE | golden("killed", kill, "1\n"))
    assert project.run("run", *PG).code == 1
    assert "crash" in project.verdicts("killed").values()
    assert any("signal 9" in line for line in project.file("killed")["server_log"])
    assert project.file("one")["status"] == "match"


def test_an_extension_is_loaded_from_its_folder_and_not_installed(project, bindir):
    project.write(golden("t", "SELECT plain();\n", "1\n"))
    for answer, code in ((1, 0), (22, 1)):
        script = f"CREATE FUNCTION plain() RETURNS int RETURN {answer};"
        project.write({"x/plain.control": "default_version = '1'", "x/sql/plain--1.sql": script})
        result = project.run("run", *PG, "--extension-dir", "x", "--load-extension", "plain")
        assert result.code == code, result.text
    assert not list(bindir.parent.glob("share/**/plain.control"))


def test_concurrent_runs_leave_nothing(project, scratch_place):
    project.write(ONE | golden("wrong", "SELECT 1;\n", "2\n"))
    runs = [("one",), ("one",), ("wrong",), ("one", "--preload", "absent")]
    with ThreadPoolExecutor(len(runs)) as pool:
        env = {"TMPDIR": str(scratch_place)}
        results = pool.map(lambda more: project.run("run", *PG, *more, env=env), runs)
    assert [result.code for result in results] == [0, 0, 1, 2]
    assert not list(scratch_place.iterdir())
    assert not processes_in(scratch_place)


@pytest.fixture
def sleeping_run(project, scratch_place):
    project.write(ONE | golden("slow", "\\! touch begun\nSELECT pg_sleep(60);\n", "\n"))
    env = project.environment({"TMPDIR": str(scratch_place)})
    command = [*COMMAND, "run", "slow", *PG]
    with subprocess.Popen(command, cwd=project.root, env=env, start_new_session=True) as run:
        try:
            assert wait_until((project.root / "begun").exists, 60)
            assert processes_in(scratch_place)
            yield run
        finally:
            run.kill()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_nothing(sleeping_run, scratch_place, number):
    os.killpg(sleeping_run.pid, number)
    assert sleeping_run.wait(30) == 2
    assert not list(scratch_place.iterdir())
    assert not processes_in(scratch_place)


def test_the_server_dies_with_a_killed_run_and_the_next_clears_up(
    sleeping_run, project, scratch_place
):
    sleeping_run.kill()
    assert wait_until(lambda: not processes_in(f"-D {scratch_place}"), 30, 0.05)
    assert project.run("run", "one", *PG, env={"TMPDIR": str(scratch_place)}).code == 0
    assert not list(scratch_place.iterdir())
