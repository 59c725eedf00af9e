"""Scripts that print TAP. tests/native/test_pgtap.py has the real pgTAP beside pg_prove."""

import pytest

from pgregress.kinds.tap.protocol import read_tap
from tests.support.campaigns import CAMPAIGN, LOCK, golden

FILE = """\
SELECT '1..4';
\\ir helpers/first.sql
SELECT E'not ok 2 - sums\\n'
    '#   have: 1';
DO $$ BEGIN RAISE NOTICE E'\\nnot ok 9'; END $$;
VALUES ('ok 3 # SKIP no table'), ('not ok 4 - later # TODO');
"""


@pytest.mark.parametrize(
    ("tap", "passes"),
    [
        ("1..2|ok 1|noise|ok", True),
        ("ok 1|    not ok 1|1..1", True),
        ("1..0 # SKIP nothing to do", True),
        ("1..1|not ok 1 - a # todo b", True),
        ("1..1|not ok 1 - a \\# TODO", False),
        ("1..1|not ok 1 - a # b # TODO", False),
        ("1..1|not ok 1 # SKIP", False),
        ("", False),
        ("ok 1", False),
        ("1..2|ok 1", False),
        ("1..0|ok 1", False),
        ("1..2|ok 2|ok 1", False),
        ("ok 1|1..2|ok 2", False),
        ("1..1|ok 1|1..1", False),
        ("1..1|ok 1|Bail out! no", False),
    ],
)
def test_a_stream_passes_as_under_prove(tap, passes):
    results = read_tap(tap.replace("|", "\r\n").encode())
    assert passes != bool(results.faults or any(each.verdict for each in results.cases))


def test_a_failure_shows_its_assertion_diagnostics_and_line(desk):
    desk.write({"t/a.sql": FILE, "t/helpers/first.sql": "SELECT 'ok 1 - ' || date '2020-01-02';"})
    result, file = desk.test("--suite", "t", "--kind", "tap"), desk.file("a")
    assert (result.code, file["kind"], file["matched"], file["statements"]) == (1, "tap", 1, 4)
    assert [(d["line"], d["end_line"], d["case"]) for d in file["differences"]] == [(3, 4, "sums")]
    assert (file["passed_cases"], "+ #   have: 1" in result.out) == (["2020-01-02"], True)


def test_a_file_that_dies_fails_there(desk):
    desk.write({"sql/a.sql": "SELECT '1..1';\nSELECT 'ok 1';\nSELECT absent();\nSELECT 'ok 2';\n"})
    desk.write({"sql/b.pg": "SELECT '1..1';\n\\i absent.sql\n", "sql/c.sql": "SELECT 'ok 1';\n"})
    assert desk.test("--kind", "tap").code == 1
    assert [desk.verdicts(name) for name in "abc"] == [
        {3: "unexpected-error"},
        {2: "unexpected-error"},
        {1: "wrong-result"},
    ]
    assert desk.file("a")["differences"][0]["group"] == "function absent"


def test_a_campaign_names_the_kind_and_admits_assertions(desk):
    desk.write({"sql/tap/a.sql": "VALUES ('ok 1 - one'), ('not ok 2 - two'), ('1..2');\n"})
    desk.write(golden("b", 1))
    desk.write({CAMPAIGN: "files:\n  'tap/*': {kind: tap, mode: discovery}\n  b: strict\n"})
    target = "--dsn", desk.dsn, "--use-existing"
    assert desk.command("admit", "tap/a", *target).code == 0
    assert ("case\ttap/a\tone\n" in desk.read(LOCK), desk.command("gate", *target).code) == (
        True,
        0,
    )
    desk.write({"sql/tap/a.sql": "SELECT '1..0 # SKIP';\n"})
    assert desk.command("gate", *target).code == 1


def test_accept_holds_back_a_new_failed_assertion(desk):
    def script(*lines):
        return "".join(f"SELECT current_setting('my.{each}') AS n;\n" for each in lines)

    def run(**values):
        options = " ".join(f"-c my.{k}={v.replace(' ', chr(92) + ' ')}" for k, v in values.items())
        assert desk.test("--env", f"PGOPTIONS={options}").code == 1

    desk.write({"sql/t.sql": script("a", "b", "c")})
    run(a="ok 1", b="not ok 2 - old", c="ok 3")
    assert (desk.accept("--new").code, desk.accept("--yes", "t").code) == (1, 0)
    run(a="not ok 1 - new", b="not ok 7 - old", c="not ok 3 # TODO")
    assert '"not ok"' in desk.accept("--yes").text
    assert [each in desk.read("expected/t.out") for each in ("new", "7", "TODO")] == [0, 1, 1]
    assert (desk.accept("t:1").code, "new" in desk.read("expected/t.out")) == (0, True)


def test_jobs_run_files_at_once_but_after_their_prerequisites(desk):
    meet = (
        "INSERT INTO here DEFAULT VALUES;\n"
        "DO $$ BEGIN WHILE (SELECT count(*) FROM here) < 2 LOOP END LOOP; END $$;\n"
    )
    passes = "SELECT '1..1';\nSELECT 'ok 1';\n"
    desk.write({"sql/a.pg": "SELECT pg_sleep(0.1);\nCREATE TABLE here ();\n" + passes})
    desk.write({"sql/b.pg": meet + passes, "sql/c.pg": meet + passes})
    desk.write({CAMPAIGN: "files:\n  a: strict\n  b: {requires: a}\n  c: {requires: a}\n"})
    result = desk.test("-j", "2")
    assert (result.code, "did nothing" in result.text) == (0, False), result.text
