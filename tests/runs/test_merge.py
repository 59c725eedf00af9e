from pathlib import Path

import pytest

from pgregress.model.errors import HarnessError, Problem
from pgregress.model.report import EndpointInfo, SliceResult, SuiteInfo
from pgregress.runs.merge import merge_reports
from tests.support.reports import difference, file, report


def shard(index, *files, count=2, digest="plan", **more):
    suite = SuiteInfo(shard=(index, count), whole=["setup", "a", "b"], digest=digest)
    return report(*files, suite=suite, **more)


def merged(*shards):
    return merge_reports({Path(f"run{at}"): each for at, each in enumerate(shards)})[0]


def test_a_prerequisite_counts_once_and_files_keep_the_plans_order():
    whole = merged(
        shard(2, file("setup", selected=False), file("a")), shard(1, file("setup"), file("b"))
    )
    assert [(each.name, each.selected) for each in whole.files] == [
        ("setup", True),
        ("a", True),
        ("b", True),
    ]
    assert (whole.exit_code, whole.suite.shard) == (0, None)


def test_a_prerequisite_that_failed_in_any_shard_fails():
    broken = file("setup", difference(3), mode="strict", selected=False)
    whole = merged(shard(1, file("setup", mode="strict"), file("b")), shard(2, broken, file("a")))
    assert (whole.exit_code, whole.files[0].passed) == (1, False)
    assert "unlike results" in whole.files[0].notes[0]


def test_unlike_failures_of_a_prerequisite_all_show():
    def setup(line):
        slices = [SliceResult(f"s{each}", each != line, str(each)) for each in (3, 4)]
        return file("setup", difference(line, gates=True), slices=slices)

    kept = merged(shard(1, setup(3), file("b")), shard(2, setup(4), file("a"))).files[0]
    assert [each.passed for each in kept.slices] == [False, False]
    assert kept.failures == ["setup:4 failed in another shard: wrong-result"]


def test_an_invalid_shard_makes_the_whole_invalid():
    down = [Problem("the server stayed down")]
    whole = merged(shard(1, file("setup"), file("b")), shard(2, file("a"), problems=down))
    assert (whole.exit_code, whole.problems) == (2, down)


@pytest.mark.parametrize(
    ("others", "message"),
    [
        ([], "shard 2/2 is missing"),
        ([shard(2, file("a"))] * 2, "given 2 times"),
        ([shard(2)], "no shard holds these tests: a"),
        ([shard(2, file("a"), digest="another")], "its plan is not"),
        ([shard(2, file("a"), count=3)], "its plan is not"),
        ([shard(2, file("a"), command="gate")], "its plan is not"),
        ([shard(2, file("a"), endpoint=EndpointInfo(major=15))], "another server version"),
        ([report(file("a"))], "not run with --shard"),
    ],
)
def test_shards_that_do_not_make_one_plan_are_refused(others, message):
    with pytest.raises(HarnessError, match=message):
        merged(shard(1, file("setup"), file("b")), *others)
