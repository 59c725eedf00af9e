"""Commands that report JUnit or TAP."""

import json
import shlex
import sys
from pathlib import Path

import pytest

from pgregress.host.processes import wait_until
from pgregress.kinds.command import junit
from pgregress.kinds.command.prove import read_streams
from tests.support.campaigns import CAMPAIGN, problems

CONNECTS = """
import os, psycopg
for number, dsn in enumerate(("", os.environ.pop("DATABASE_URL")), 1):
    found = psycopg.connect(dsn).execute("SELECT current_database(), now()::date::text").fetchone()
    print("ok" if found[0] == "own" and found[1][4] == "-" else "not ok", number)
    for name in ("PGHOST", "PGPORT", "PGUSER", "PGDATABASE"):
        os.environ.pop(name, None)
print("1..2")
"""
GOOD, BAD = '<testcase classname="c" name="a"/>', '<testcase name="b"><failure/></testcase>'


def writes(xml, status=0):
    return f'echo {shlex.quote(xml)} > "$PGREGRESS_RESULTS"; exit {status}'


def suite(*cases, status=0):
    return writes(f"<testsuite>{''.join(cases)}</testsuite>", status)


def campaign(desk, **entries):
    files = {k: v if isinstance(v, dict) else {"command": v} for k, v in entries.items()}
    lines = (f"  {name}: {json.dumps(entry)}\n" for name, entry in files.items())
    desk.write({CAMPAIGN: "files:\n" + "".join(lines)})


def is_running(pid):
    status = Path(f"/proc/{pid}/stat")
    return status.exists() and " Z " not in status.read_text()


def test_only_a_command_that_reports_passing_cases_passes(desk):
    known = [{"case": "b", "reason": "later"}]
    passing = {
        "junit": suite(GOOD, '<testcase name="s"><skipped/></testcase>'),
        "folder": f"mkdir $PGREGRESS_RESULTS; echo '{GOOD}' > $PGREGRESS_RESULTS/a.xml",
        "tap": "echo 1..1; echo ok 1; echo not ok 2 >&2",
        "known": {"command": suite(GOOD, BAD, status=1), "known": known},
    }
    failing = {
        "silent": "true",
        "absent": "no-such-program",
        "empty": "touch $PGREGRESS_RESULTS; echo 1..1; echo ok 1",
        "pipe": "mkfifo $PGREGRESS_RESULTS",
        "cut": writes(f"<testsuite>{GOOD}"),
        "no_case": suite(),
        "failed": suite(GOOD, BAD),
        "status": suite(GOOD, status=1),
        "skipped": suite('<testcase name="s" status="notrun"/>'),
        "odd_status": suite(GOOD, '<testcase name="s" status="crashed"/>'),
        "set_up": suite(GOOD, "<error/>"),
        "counted": writes(f'<testsuite errors="1">{GOOD}</testsuite>'),
        "namespace": writes(f'<testsuite xmlns="urn:x">{GOOD}{BAD}</testsuite>'),
        "plan": "echo 1..2; echo ok 1",
        "no_plan": "echo 1..0",
        "killed": {"command": suite(GOOD, BAD, status=137), "known": known},
        "now_passes": {"command": suite('<testcase name="b"/>'), "known": known},
    }
    campaign(desk, **passing, **failing)
    assert (problems(desk), desk.test().code) == ([], 1)
    assert [file["name"] for file in desk.report()["files"] if file["passed"]] == list(passing)
    assert [(d["case"], d["line"]) for d in desk.file("failed")["differences"]] == [("b", 12)]


def test_it_reaches_its_database_by_either_kind_of_variable(desk):
    desk.write({"connects.py": CONNECTS})
    campaign(desk, driver=f"{shlex.quote(sys.executable)} connects.py")
    assert desk.command("gate", "--dsn", desk.dsn, "--dbname", "own").code == 0
    assert desk.file("driver")["matched"] == 2


def test_its_processes_end_with_it_or_at_its_deadline(desk):
    stray = "(trap '' TERM; exec sleep 600) & echo $! >> pids; echo 1..1; echo ok 1"
    campaign(desk, quick=stray, slow={"command": f"{stray}; wait", "timeout": "500ms"})
    assert desk.test().code == 1
    assert (desk.verdicts("quick"), desk.verdicts("slow")) == ({}, {3: "timeout"})
    pids = desk.read("pids").split()
    assert len(pids) == 2 and wait_until(lambda: not any(map(is_running, pids)), 10)


def test_the_fault_that_costs_admitted_cases_is_shown(desk):
    campaign(desk, t={"command": "cat t.tap", "mode": "discovery"})
    target = "--dsn", desk.dsn, "--use-existing"
    desk.write({"t.tap": "1..2\nok 1 - a\nnot ok 2 - b\n"})
    assert desk.command("admit", "t", *target).code == 0
    desk.write({"t.tap": "1..2\nBail out! no disk\n"})
    result = desk.command("gate", *target)
    assert (result.code, "it bailed out: no disk" in result.out) == (1, True)


def test_no_password_is_kept(desk):
    password = "s3cr&t:w/rd"
    said = "cat $PGPASSFILE; env; sed 's/.*:\\*:[^:]*:/not ok 1 - /' $PGPASSFILE"
    xml = '<testcase name="s3cr&amp;t:w/rd"><error>s3cr%26t%3Aw%2Frd</error></testcase>'
    desk.write({"results.xml": xml})
    campaign(desk, tap=f"{said}; ({said}) >&2", junit="cp results.xml $PGREGRESS_RESULTS")
    result = desk.command("run", "--dsn", f"{desk.dsn} password={password}", "--use-existing")
    kept = [path.read_text() for path in desk.latest.resolve().rglob("*") if path.is_file()]
    assert [each["case"] for each in desk.file("junit")["differences"]] == ["***"]
    assert "PGHOST=" in (desk.latest / "results/tap.out").read_text()
    assert not any("s3cr" in text for text in (result.text, *kept))


def test_results_past_the_limit_are_refused(tmp_path):
    with (tmp_path / "large.xml").open("wb") as file:
        file.truncate(junit.SIZE_LIMIT + 1)
    assert "limit of 64 MB" in junit.read_junit(tmp_path / "large.xml").faults[0].message


def test_prove_s_files_each_have_a_plan():
    output = b"t/a.pl .. \nok 1 - x\n1..1\nok\nt/b.pl .. skipped: no\n"
    output += b"t/c.pl .. \n1..1\nok 1\nDubious, test returned 2\nResult: FAIL\n"
    results = read_streams(output)
    assert [each.label for each in results.cases] == ["t/a.pl: x", "t/c.pl: test 1"]
    assert [each.message for each in results.faults] == ["t/c.pl: Dubious, test returned 2"]


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"kind": "command"}, "has no command"),
        ({"command": "true", "kind": "tap"}, "has a command"),
        ({"command": "true", "skip": "1"}, "a command has no lines"),
        ({"command": "true"}, "has that name"),
        ({"kind": "sqllogictest"}, "cannot be of the kind"),
    ],
)
def test_an_entry_that_contradicts_itself_is_refused(desk, entry, cause):
    campaign(desk, t=entry)
    desk.write({"sql/t.sql": ""} if "name" in cause or "kind" in cause else {"sql/.keep": ""})
    assert cause in desk.test().err


def test_each_command_is_a_pytest_item(desk):
    campaign(desk, first=suite(BAD), second=suite(GOOD))
    flags = "--pgregress", f"--pgregress-dsn={desk.dsn}", "--pgregress-options=--use-existing"
    assert "1 failed, 1 passed" in desk.pytest(*flags).out
