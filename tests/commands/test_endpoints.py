"""Engines that keep sessions, lose their data in a crash, or can only be emptied by a command."""

import json
import re

import pytest

from pgregress.server.remote import commands, server
from tests.support.campaigns import silent
from tests.support.faulty import Fault, Rewrite, faulty, one_session
from tests.support.postgres import query

CREATES = "CREATE TABLE t (n int);\n"


@pytest.fixture
def write(desk, bindir):
    """Writes silent tests, and a campaign whose reset command empties the test's database."""
    sql = "DROP SCHEMA public CASCADE; CREATE SCHEMA public"
    reset = f'{bindir}/psql -Xq "{desk.dsn}" -c "{sql}" && rm -f down && echo >> resets'

    def write(files, keys="", **tests):
        keys = keys or f"reset-command: {json.dumps(reset)}"
        desk.write(
            {"schedules/default.yaml": f"serial: true\n{keys}\nfiles: {files}\n", "resets": ""}
        )
        for name, script in tests.items():
            desk.write(silent(name, script))

    write.reset = reset
    return write


class GoesDown(Fault):
    """Each pattern takes the engine down, until the file `down` is gone, from its Nth match on."""

    def __init__(self, desk, **fatal_from):
        self._flag, self._fatal_from, self.sent = desk.root / "down", fatal_from, []

    def query(self, sql):
        self.sent.append(sql.decode())
        for word, first in self._fatal_from.items():
            if word in self.sent[-1] and sum(word in each for each in self.sent) >= first:
                self._flag.touch()
        if self._flag.exists():
            raise ConnectionError
        return sql


@pytest.fixture
def run_on(desk, monkeypatch):
    monkeypatch.setattr(server, "RESTART_AFTER", 0)

    def run_on(*faults, command=("run",)):
        with faulty(desk.conninfo, *faults, dbname=desk.conninfo["dbname"]) as dsn:
            return desk.command(*command, "--dsn", dsn)

    return run_on


def test_a_session_that_outlives_its_connection_is_reset(desk, write):
    leaves = (
        "CREATE TEMP TABLE t ();\nSET search_path = nowhere;\nPREPARE p AS SELECT;\n"
        "SET SESSION AUTHORIZATION pg_monitor;\nBEGIN READ ONLY;\n"
    )
    needs = "CREATE TEMP TABLE t ();\nCREATE TABLE u ();\nPREPARE p AS SELECT;\n"
    write("{a: strict, b: strict}", "use-existing: true", a=leaves, b=needs)
    with one_session(desk.conninfo) as dsn:
        result = desk.command("run", "--dsn", dsn)
    assert (result.code, "sessions outlive" in result.out) == (0, True), result.text
    assert "sessions outlive" not in desk.command("run", "a", "--dsn", desk.dsn).out


def test_the_reset_command_gives_every_lease_an_empty_engine(desk, write, monkeypatch):
    write(
        "{a: discovery, b: discovery}",
        f"independent: true\nreset-command: {json.dumps(write.reset)}",
        a=CREATES,
        b=CREATES,
    )
    monkeypatch.chdir(desk.root / "sql")  # The command runs in the project's root all the same.
    admitted = desk.command("admit", "--all", "--dsn", desk.dsn)
    assert "2 files promoted" in admitted.out, admitted.text
    assert desk.command("gate", "--dsn", desk.dsn).code == 0
    assert desk.read("resets").count("\n") == 6


def test_reduce_resets_the_target_and_leaves_the_reference_alone(desk, write, run_on, dsn):
    write("{a: strict}", a=CREATES + "CREATE TABLE u ();\nINSERT INTO t VALUES (1);\n")
    fault = Rewrite(rb"INTO t VALUES \(1", b"INTO t VALUES (1, 2")
    assert run_on(fault).code == 1
    result = run_on(fault, command=("reduce", "a:3", "--reference", dsn))
    assert (result.code, "TABLE t" in result.out, "TABLE u" in result.out) == (0, True, False)
    assert query({**desk.conninfo, "dbname": "postgres"}, "SELECT to_regclass('t')") == [(None,)]


def test_an_endpoints_keys_do_nothing_on_a_private_server(desk, write):
    keys = "use-existing: true\nclient-inserts: true\nserver-srcdir: /x\nreset-command: exit 1"
    write("{a: strict}", keys)
    script = CREATES + "CREATE RULE r AS ON INSERT TO t DO ALSO SELECT;\nCOPY t FROM stdin;\n"
    desk.write({"sql/a.sql": script + "1\n\\.\n", "expected/a.out": script})
    assert desk.command("run", "--pg", "18.3").code == 0


@pytest.mark.parametrize(
    ("command", "cause"),
    [("exit 3", "exited with 3"), ("echo", "left the endpoint's tables in place")],
)
def test_a_reset_command_that_does_not_reset_stops_the_run(
    desk, write, monkeypatch, command, cause
):
    monkeypatch.setattr(commands, "_LINGER", 0)
    write("{a: strict}", f"reset-command: {command}", a=CREATES)
    result = desk.command("run", "--dsn", desk.dsn)
    assert (result.code, cause in result.err) == (2, True), result.text
    assert query(desk.conninfo, "SELECT FROM pg_tables WHERE schemaname = 'public'") == []


def test_admit_does_not_confirm_in_a_database_that_it_has_used(desk, write):
    write("{a: discovery}", "use-existing: true", a=CREATES)
    assert (
        "--reset-command" in desk.command("admit", "--all", "--confirm", 2, "--dsn", desk.dsn).err
    )
    result = desk.command("admit", "--all", "--dsn", desk.dsn)
    assert ("Not confirmed" in result.out, "now strict" in result.out) == (True, True)


CHAIN = """{first: discovery, second: {mode: discovery, requires: [first]}, other: discovery,
  user: {mode: strict, requires: [second]}}"""
TESTS = {
    "first": CREATES,
    "second": "CREATE TABLE u ();\nDO 'BEGIN /* fatal */ END';\nCREATE TABLE v ();\n",
    "other": "DO 'BEGIN /* deadly */ END';\n",
    "user": "DELETE FROM t;\nDELETE FROM u;\nDELETE FROM v;\n",
}


def test_a_replay_leaves_out_what_took_the_engine_down(desk, write, run_on):
    write(CHAIN, **TESTS)
    engine = GoesDown(desk, fatal=1, deadly=1)
    result = run_on(engine)
    assert (desk.file("user")["status"], result.code) == ("match", 0), result.text
    assert sum("fatal" in each for each in engine.sent) == 1
    assert desk.report()["warnings"] == []


def test_a_fixture_that_is_not_wholly_restored_marks_its_dependants(desk, write, run_on):
    write(CHAIN, **TESTS)
    result = run_on(GoesDown(desk, deadly=1, **{"TABLE v": 2}))
    assert desk.verdicts("user") == {3: "unexpected-error"}
    assert "second was not wholly restored" in desk.file("user")["notes"][0]
    assert re.search(r"second.sql:3: second could not be restored", result.text)


def test_a_fixture_that_cannot_be_restored_holds_its_dependants_back(desk, write, run_on):
    write(CHAIN, **TESTS | {"first": "".join(f"CREATE TABLE x{n} ();\n" for n in range(5))})
    result = run_on(GoesDown(desk, deadly=1, **{"TABLE x": 6}))
    assert (desk.file("user")["status"], desk.file("user")["blocked_by"]) == ("not-run", "first")
    assert (result.code, "first could not be restored" in result.text) == (1, True)
