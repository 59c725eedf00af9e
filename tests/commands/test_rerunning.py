"""`run --repeat` and `run --watch`."""

import pexpect
import pytest

from tests.support.campaigns import CAMPAIGN, answer, golden, goldens
from tests.support.postgres import query
from tests.support.project import COMMAND, ONE
from tests.support.reviewing import OUT, text, wrong

# Answers 1, 0, 1... in a database that stays.
FLIPS = "SELECT nextval('turns') % 2 AS n;"
COUNTS = "SELECT nextval('turns') AS n;"


@pytest.fixture
def turns(conninfo):
    query(conninfo, "CREATE SEQUENCE turns")


def test_a_steady_suite_passes_every_round(desk):
    desk.write(ONE)
    result = desk.test("--repeat", 3)
    assert (result.code, "run 3 of 3 passed" in result.out) == (0, True)
    assert len(list(desk.latest.parent.glob("2*"))) == 1


def test_a_flaky_statement_fails_though_the_last_round_passed_and_is_not_acceptable(desk, turns):
    desk.write(golden("t", (FLIPS, 1), 2))
    result = desk.test("--repeat", 3)
    assert (result.code, "flaky: t:1 differed in 1 of 3 runs" in result.out) == (1, True)
    assert desk.file("t")["flaky"] == [[1, 1]]
    assert (desk.latest / "results/t.out").read_text() == text((FLIPS, 0), 2)
    assert "- 1\n+ 0\n" in (desk.latest / "regression.diffs").read_text()
    assert desk.accept("t:1").code == 2
    assert desk.read(OUT) == text((FLIPS, 1), 2)


def test_a_steady_difference_beside_a_flaky_one_can_be_accepted(desk, turns):
    desk.write(golden("t", (COUNTS, 0), wrong(2)))
    assert "flaky: t:1 gave 2 different outputs in 2 runs" in desk.test("--repeat", 2).out
    assert desk.accept("--yes").code == 1
    assert desk.read(OUT) == text((COUNTS, 0), 2)


def test_a_new_test_is_held_to_its_first_output_but_for_masks(desk, turns):
    campaign = "files:\n  t: strict\n  masked: {masks: [{match: '\\d+', as: N}]}\n"
    sql = f"SELECT 1;\n{COUNTS}\n"
    desk.write({CAMPAIGN: campaign, "sql/t.sql": sql, "sql/masked.sql": sql})
    desk.test("--repeat", 2)
    assert [desk.file(name)["flaky"] for name in ("t", "masked")] == [[[2, 2]], []]
    assert desk.accept("--new").code == 1
    assert [path.name for path in desk.root.glob("expected/*")] == ["masked.out"]


def test_flakiness_that_does_not_gate_is_named_and_passes(desk, turns):
    desk.write(golden("t", (FLIPS, 1)) | {CAMPAIGN: "files: {t: discovery}\n"})
    result = desk.test("--repeat", 2)
    assert (result.code, "flaky: t:1" in result.text) == (0, True)


def test_watch_reruns_what_a_change_concerns_and_outlives_a_broken_campaign(desk):
    campaign = "files: {a: strict, b: {requires: [a]}, c: strict, d: strict}\n"
    include = "\\i sql/parts/part.sql\n"
    desk.write(goldens("a", "b", "c") | {CAMPAIGN: campaign, "sql/parts/part.sql": ""})
    desk.write({"sql/d.sql": include, "expected/d.out": include})
    arguments = ["run", "--watch", "--dsn", desk.dsn, "--use-existing"]
    with pexpect.spawn(COMMAND[0], COMMAND[1:] + arguments, env=desk.environment()) as child:

        def after(files):
            desk.write(files)
            child.expect("Watching for changes", timeout=60)
            return {file["name"]: file["status"] for file in desk.report()["files"]}

        assert after({}) == dict.fromkeys("abcd", "match")
        assert after({"sql/c.sql": "SELECT 2 AS n;\n", "sql/.c.sql.swp": ""}) == {"c": "differs"}
        assert after({"expected/c.out": answer("SELECT 2 AS n;", 2)}) == {"c": "match"}
        assert after({"sql/a.sql": "SELECT 1 AS n;\n\n"}) == {"a": "match", "b": "match"}
        after({CAMPAIGN: "files: ["})
        assert b"error" in child.before
        assert list(after({CAMPAIGN: campaign})) == list("abcd")
        assert after({"sql/parts/part.sql": "SELECT;\n"}) == {"d": "differs"}
        child.sendintr()
        child.expect(pexpect.EOF)
    assert child.exitstatus == 1
