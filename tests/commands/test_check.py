import pytest

from tests.support.campaigns import (
    CAMPAIGN,
    LOCK,
    golden,
    goldens,
    plan,
    problems,
    rebased,
    refusal,
)

SCRIPT = golden("t", "-- one", "-- two", 1, ("SELECT\n2 AS n;", 2), "\\quit")
SCRIPT["sql/t.sql"] += "SELECT 3 AS n;\n"


def with_keys(keys):
    return {CAMPAIGN: f"files:\n  t:\n    mode: discovery\n    {keys}\n"}


def test_every_problem_is_listed_with_its_line_and_fix(project):
    campaign = """\
timeuot: 3s
files:
  a: stirct
  a: strict
  b: backlog
  c: {requires: [d, nowhere]}
  d: {requires: [c]}
  gone: strict
  new: strict
"""
    project.write(goldens(*"abcd", "omitted") | {"sql/new.sql": "", "expected/stray.out": ""})
    project.write({CAMPAIGN: campaign})
    result = project.run("check")
    assert result.code == 2
    for message in [
        'default.yaml:1: unknown key "timeuot" in the campaign\n  fix: did you mean "timeout"?',
        'default.yaml:3: mode: "stirct" is not a mode\n  fix: did you mean "strict"?',
        'default.yaml:4: "a" is listed twice',
        'default.yaml:5: "b" is backlog with no reason',
        'default.yaml:6: "c" requires "nowhere"',
        "c requires d requires c",
        'default.yaml:8: "gone" is gone',
        'default.yaml:9: "new" has no expected file',
        'default.yaml:2: the campaign omits "omitted"',
        "expected/stray.out: no test uses this expected file",
        "has 9 problems",
    ]:
        assert message in result.err


def test_a_suite_with_no_test_is_not_valid(project):
    (project.root / "sql").mkdir()
    result = project.run("check")
    assert (result.code, "there is no test in" in result.err) == (2, True)


def test_an_unused_expected_file_is_pointed_out_and_fails_nothing(project):
    files = goldens("a")
    project.write(files | {"expected/a_1.out": files["expected/a.out"], "expected/b.out": ""})
    result = project.run("check")
    assert (result.code, "b.out" in result.err, "a_1" in result.err) == (0, True, False)


def test_a_file_that_a_schedule_or_campaign_omits_is_named(project):
    project.write(goldens("a", "b") | {"order": "test: a\n"})
    assert problems(project, schedules=("order",)) == ['1: the schedule omits "b"; add "test: b"']
    project.write({CAMPAIGN: "files:\n  a: strict\n"})
    assert 'omits "b"' in problems(project)[0]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("slices: {x: 1-2}", "no statement on lines 1-2"),
        ("slices: {x: 7}", "no statement on line 7"),
        ("slices: {x: '3, 7'}", "no statement on line 7"),
        ("slices: {x: 40-50}", "the file ends at line 7"),
        ("slices: {x: 3-50}", "the file ends at line 7"),
        ("slices: {x: 3-4}", "cuts the statement on lines 4-5; write 3-5"),
        ("slices: {x: {lines: 3, needs: 5}}", "cuts the statement"),
        ("skip: [{lines: 5}]", "cuts the statement"),
        ("known: [{lines: 1, verdict: order}]", "no statement"),
        ("slices: {x: 3-5}\n    skip: [3]", 'overlaps "skip"'),
    ],
)
def test_an_unsound_range_is_an_error_for_every_command(project, keys, message):
    project.write(SCRIPT | with_keys(keys))
    assert rebased(project).unresolved
    (found,) = problems(project)
    assert found.startswith("4: ") and message in found
    assert message.partition(";")[0] in refusal(plan, project)


def test_check_needs_the_lock_and_run_does_not(project):
    project.write(SCRIPT | with_keys("slices: {x: 1-3}"))
    assert "the lock lacks lines 1-3" in problems(project)[0]
    assert plan(project).groups
    rebased(project)
    assert problems(project) == []


@pytest.mark.parametrize(
    ("line", "edited"),
    [(3, (1, 2, 4, 2)), (3, (4, 1, 2, 3, 2)), (4, (4, 5, 1, 2, 3, 2)), (2, (3, 2, 1, 2))],
    ids=["changed", "shifted", "shifted onto a copy", "swapped with a copy"],
)
def test_a_range_cannot_come_to_hold_other_statements(project, line, edited):
    project.write(golden("t", 1, 2, 3, 2) | with_keys(f"slices: {{x: {line}}}"))
    rebased(project)
    project.write(golden("t", *edited))
    assert "changed after being locked" in problems(project)[0]
    assert "changed after being locked" in refusal(plan, project)


def test_a_locked_range_survives_crlf_and_edits_after_it(project):
    project.write(golden("t", 1, 2) | with_keys("slices: {x: 1-2}"))
    rebased(project)
    files = golden("t", 1, 2, 1) | {LOCK: project.read(LOCK)}
    project.write({path: "\ufeff" + text.replace("\n", "\r\n") for path, text in files.items()})
    assert problems(project) == []


def test_a_locked_range_that_an_earlier_edit_turns_off_is_an_error(project):
    project.write(golden("t", 1, 2) | with_keys("slices: {x: 2}"))
    rebased(project)
    project.write({"sql/t.sql": "\\quit\nSELECT 2 AS n;\n", "expected/t.out": "\\quit\n"})
    assert "no statement on line 2" in problems(project)[0]


@pytest.mark.parametrize(
    ("evidence", "fault"),
    [
        ("tests/test_x.py::TestJson::test_casts[a::b]", ""),
        ("tests/x.rs::casts_work", ""),
        ("tests/x.rs", ""),
        ("tests/test_x.py::test_cast", "no such test"),
        ("tests/test_x.py::mentioned", "no such test"),
        ("tests/test_y.py::test_casts", "no such file"),
    ],
)
def test_evidence_must_name_a_file_and_test_that_exist(project, evidence, fault):
    project.write(SCRIPT | with_keys(f"slices: {{x: {{lines: 3, evidence: '{evidence}'}}}}"))
    project.write({"tests/x.rs": "fn casts_work() {}"})
    project.write({"tests/test_x.py": "class TestJson:\n  def test_casts(self): mentioned\n"})
    rebased(project)
    found = problems(project)
    assert (fault in found[0]) if fault else not found
