"""A run on a server that the user names."""

import shlex
import signal
import subprocess
import sys

import pytest

from pgregress.host.account import server_account
from pgregress.host.processes import wait_until
from pgregress.wire.dsn import format_dsn
from tests.support.campaigns import silent
from tests.support.pooler import pooler
from tests.support.postgres import LIST_PROCESSES, private_server, query
from tests.support.project import COMMAND, ONE

PASSWORD = "canary-4f9c2e"


def has_regression(conninfo):
    return bool(query(conninfo, "SELECT FROM pg_database WHERE datname = 'regression'"))


def test_a_role_is_removed_after_each_run_and_an_older_one_is_not(project, dsn, server):
    query(server.conninfo, "CREATE ROLE lab_writer")
    project.write(silent("t", "CREATE ROLE lab_reader;\nALTER ROLE lab_writer LOGIN;\n"))
    assert [project.run("run", "--dsn", dsn).code for _ in range(2)] == [0, 0]
    roles = query(server.conninfo, "SELECT rolname FROM pg_roles WHERE rolname ~ '^lab_'")
    assert roles == [("lab_writer",)]
    assert not has_regression(server.conninfo)


def test_a_role_that_cannot_create_databases_is_told_of_use_existing(project, conninfo):
    query(conninfo, "CREATE ROLE humble LOGIN")
    dsn = format_dsn({**conninfo, "user": "humble"})
    project.write(ONE)
    refused = project.run("run", "--dsn", dsn)
    assert (refused.code, "one" in refused.out) == (2, False)
    assert "--use-existing" in refused.err
    assert project.run("run", "--dsn", dsn, "--use-existing").code == 0
    assert project.report()["endpoint"]["database"] == conninfo["dbname"]


def test_a_taken_name_is_neither_dropped_nor_changed(project, dsn, conninfo):
    name = conninfo["dbname"]
    project.write(ONE | silent("alters", f"ALTER DATABASE {name} SET geqo = off;\n"))
    campaign = f"dbname: {name}\nfiles: {{one: strict, alters: strict}}"
    project.write({"schedules/default.yaml": campaign})
    taken = project.run("run", "one", "--dsn", dsn)
    assert (taken.code, "--dbname" in taken.err) == (2, True)
    assert project.run("run", "one", "--dsn", dsn, "--dbname", "free").code == 0
    named = project.run("run", "alters", "--dsn", dsn, "--dbname", "free")
    assert (named.code, "the tests name it" in named.err) == (2, True)
    assert query(conninfo, "SHOW geqo") == [("on",)]


def test_no_server_is_one_message(project, scratch_place):
    project.write(ONE | silent("two", "\\set a 1\n"))
    result = project.run("run", "--dsn", f"host={scratch_place} password={PASSWORD}")
    assert result.code == 2
    assert result.text.count("error:") == result.text.count("cannot connect") == 1
    assert PASSWORD not in result.text


def test_private_server_flags_are_refused_but_campaign_keys_are_not(project, dsn):
    project.write(ONE | {"schedules/default.yaml": "pg: 17\nfiles: {one: strict}\n"})
    result = project.run("run", "--dsn", dsn, "--port", "0", "--set", "geqo=off")
    assert (result.code, "--port, --set" in result.err) == (2, True)
    assert project.run("run", "--dsn", dsn).code == 0


@pytest.mark.parametrize("habit", ["drops", "refuses"])
def test_a_pooler_that_loses_startup_options_changes_no_result(project, server, real_psql, habit):
    resets = [b"RESET IntervalStyle", b"RESET ALL", b"DISCARD ALL", b"SET intervalstyle = DEFAULT"]
    others = [b"RESET work_mem", b"RESET intervalstyle nonsense", b"SET intervalstyle = 'default'"]
    show = b"SELECT interval '90 minutes';\n"
    sql = show + b"".join(
        b"SET intervalstyle = postgres;\n%b;\n%b" % (x, show) for x in resets + others
    )
    project.write({"sql/t.sql": sql, "expected/t.out": real_psql(sql, server.conninfo)})
    with pooler(server.conninfo, **{habit: ["options"]}) as dsn:
        assert project.run("run", "--dsn", dsn).code == 0
    assert project.report()["endpoint"]["applied_with_set"] == ["IntervalStyle"]


def test_the_dsns_own_options_add_to_pg_regresss(project, dsn, server, real_psql):
    sql = b"SELECT interval '90 minutes', current_setting('geqo');\n"
    expected = real_psql(sql, server.conninfo).replace(b"| on", b"| off")
    project.write({"sql/t.sql": sql, "expected/t.out": expected})
    assert project.run("run", "--dsn", f"{dsn} options='-c geqo=off'").code == 0
    assert project.report()["endpoint"]["applied_with_set"] == []


def test_the_password_reaches_no_output_file_or_command_line(project, own_cache):
    snoop = f"CREATE ROLE r;\n\\! env; {LIST_PROCESSES}; cat $PGREGRESS_CACHE/journals/*.jsonl\n"
    project.write({"sql/t.sql": snoop + "\\conninfo\n\\set\n\\c absent\n", "expected/t.out": ""})
    with private_server(dbname="shared", port=0) as db:
        query(db.conninfo, f"CREATE ROLE keeper SUPERUSER LOGIN PASSWORD '{PASSWORD}'")
        uri = f"postgresql://keeper:{PASSWORD}@127.0.0.1:{db.conninfo['port']}/postgres"
        results = [
            project.run("run", env={"PGREGRESS_DSN": dsn, "PGREGRESS_CACHE": str(own_cache)})
            for dsn in (uri.replace("keeper", "absent"), f"{uri}?bad=1", uri)
        ]
    assert [result.code for result in results] == [2, 2, 1]
    seen = (project.latest / "results/t.out").read_text("latin-1")
    assert "PG_ABS_SRCDIR=" in seen and "pgregress run" in seen and '"created"' in seen
    files = (path.read_text("latin-1") for path in project.root.rglob("*") if path.is_file())
    assert not any(PASSWORD in text for text in (*files, *(each.text for each in results)))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_keeps_no_database_from_the_next(project, dsn, server, number):
    project.write(ONE | silent("slow", "CREATE ROLE r;\n\\! touch begun\nSELECT pg_sleep(60);\n"))
    command = [*COMMAND, "run", "slow", "--dsn", dsn]
    with subprocess.Popen(command, cwd=project.root, env=project.environment()) as run:
        assert wait_until((project.root / "begun").exists, 60)
        run.send_signal(number)
    assert has_regression(server.conninfo) == (number == signal.SIGKILL)
    assert project.run("run", "one", "--dsn", dsn).code == 0
    assert not query(server.conninfo, "SELECT FROM pg_roles WHERE rolname = 'r'")


def test_prerequisites_are_replayed_on_a_server_that_restarts_empty(project, bindir, scratch_place):
    account, data = server_account(), scratch_place / "server"
    account.make_folder(data)
    # Run as the server's account, it stops the server, or starts a new and empty one.
    control = scratch_place / "control.py"
    control.write_text(
        "import subprocess, sys\n"
        f"subprocess.run(sys.argv[1], shell=True, cwd={str(data)!r}, **{account.popen_options})\n"
    )
    options = f'-F -h "" -k {data}'
    stop, start, first = (
        shlex.join([sys.executable, str(control), f"PATH={bindir}:$PATH; {script}"])
        for script in (
            "pg_ctl -s -D live stop -m immediate",
            f"rm -rf live; cp -R empty live; pg_ctl -s -D live -l log start -o '{options}'",
            "initdb -N -U postgres -A trust empty > log",
        )
    )
    project.write(silent("setup", "CREATE TABLE t ();\n") | silent("uses", "DELETE FROM t;\n"))
    project.write(silent("fatal", '\\! sh -c "$STOP"\nDELETE FROM t;\n'))
    files = "setup: strict, fatal: {mode: discovery}, uses: {mode: strict, requires: [setup]}"
    project.write({"schedules/default.yaml": f"files: {{{files}}}"})
    subprocess.run(f"{first}; {start}", shell=True, check=True)
    try:
        dsn = f"host={data} user=postgres"
        result = project.run("run", "--dsn", dsn, "--restart-command", start, env={"STOP": stop})
    finally:
        subprocess.run(stop, shell=True)
    assert project.verdicts("fatal") == {2: "crash"}, result.text
    assert project.file("uses")["status"] == "match"
