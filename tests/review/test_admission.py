"""What `admit` decides from the reports of its runs. No server is needed."""

import pytest
from msgspec.structs import replace

from pgregress.model.lines import LineSet
from pgregress.model.plan import Known, Mode, Slice
from pgregress.model.report import Excuse, SliceResult
from pgregress.model.transcript import Printout
from pgregress.model.verdicts import Verdict
from pgregress.review.admission import CaseGains, confirm, one_slice, suite_with, whole_file
from pgregress.suite.campaign import Entry, slice_owner
from pgregress.suite.lock import WHOLE_FILE, Lock
from pgregress.suite.sources import Units
from tests.support.campaigns import CAMPAIGN, golden, opened
from tests.support.reports import difference, file

THREE = Units([Printout(line, line, b"", b"") for line in (1, 2, 3)])
DISCOVERY = Entry("t", Mode.DISCOVERY)
NONE = LineSet()
lines = LineSet.parse


def candidate(result, entry=DISCOVERY, vacuous=NONE, lock=None):
    return whole_file(entry, result, THREE, vacuous, lock or Lock())


def test_a_file_in_which_no_match_proves_anything_is_not_promoted():
    assert candidate(file("t"), vacuous=lines("1-2")).promote
    assert not candidate(file("t"), vacuous=lines("1-3"))


def test_a_file_that_fails_the_second_run_is_not_promoted():
    found = candidate(file("t"))
    assert not confirm(found, [file("t", passed=False, gates=True)], NONE)
    assert not found.promote


@pytest.mark.parametrize(
    ("second", "reason"),
    [
        ({"skipped_itself": True}, "it skipped itself"),
        ({"expected_file": "expected/t_1.out"}, "another expected file fitted"),
        ({"failures": ["over its budget"]}, "over its budget"),
    ],
)
def test_a_second_run_that_goes_another_way_admits_nothing(second, reason):
    found = candidate(file("t", difference(3)))
    confirm(found, [file("t", difference(3), **second)], NONE)
    assert not found
    assert reason in found.refusal


def test_a_strict_file_is_still_locked_and_its_known_lines_narrowed():
    strict = Entry("t")
    assert candidate(file("t"), strict).unlocked == [WHOLE_FILE]
    assert candidate(file("t"), strict)
    lock = Lock()
    lock.admissions["t", WHOLE_FILE] = "t.out"
    assert not candidate(file("t"), strict, lock=lock)
    wide = replace(strict, known=(Known(lines("1-2"), Verdict.WRONG_RESULT, "why"),))
    found = candidate(file("t", difference(1, excuse=Excuse.KNOWN)), wide, lock=lock)
    assert found
    assert found.matching_known == {0: {1}}


def test_new_statements_join_no_slice_that_stands_alone_or_has_another_expected_file():
    alone = replace(DISCOVERY, slices=(Slice("admitted", lines("1"), needs=NONE),))
    assert candidate(file("t", difference(3)), alone).slice.id == "admitted-2"
    lock = Lock()
    lock.admissions["t", slice_owner("admitted")] = "t_1.out"
    assert candidate(file("t", difference(3)), lock=lock).slice.id == "admitted-2"


def test_a_named_slice_keeps_its_own_lines_and_evidence():
    slices = Slice("other", lines("3")), Slice("s", lines("1"), evidence="test.py")
    entry = replace(DISCOVERY, slices=slices)
    found = one_slice(entry, file("t"), THREE, Slice("s", lines("2")), Lock())
    assert (found.lines(), found.slice.evidence) == (lines("1-2"), "test.py")
    confirm(found, [file("t", difference(2), slices=[SliceResult("s", False)])], NONE)
    assert "t:2 (wrong-result)" in found.refusal


def test_a_backlog_file_that_gains_a_slice_joins_the_gate(project):
    project.write(golden("t", 1, 2, 3) | {CAMPAIGN: "files: {t: {mode: backlog, reason: why}}"})
    suite = opened(project)
    found = candidate(file("t", difference(3)), suite.campaign.entry("t"))
    assert suite_with(suite, [found]).campaign.entry("t").has_something_to_gate


def test_cases_are_promoted_only_if_some_pass_and_the_rest_are_excused():
    assert candidate(file("t", passed_cases=["a"])).promote
    assert not candidate(file("t", passed_cases=[])).promote
    assert not candidate(file("t", passed_cases=["a"], exit_status=3)).promote
    failing = candidate(file("t", difference(1, case="b"), passed_cases=["a"]))
    assert (bool(failing), failing.promote, failing.cases.new) == (True, False, {"a"})


def test_a_case_that_may_do_anything_is_not_locked_and_stays_listed():
    either = Known(NONE, None, "flaky", cases=("f*",), must_differ=False)
    gains = CaseGains((either,), passing={"a", "f1"})
    assert (gains.new, gains.narrowed) == ({"a"}, {})
