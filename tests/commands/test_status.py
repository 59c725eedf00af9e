import json

import pytest

from tests.support.campaigns import CAMPAIGN, golden

TEXT = """\
files:
  a: {mode: strict, wave: 1, tags: [ints], skip: [1], known: [{lines: 2, verdict: order}]}
  b: {mode: discovery, wave: 1, tags: [json], slices: {x: 1-2, y: 2-3}}
  c: {mode: discovery, wave: 2, tags: [json, xml]}
  d: {mode: backlog, reason: no parser yet, tags: [xml, ranges]}
  e: {mode: out-of-scope, reason: storage}
"""


@pytest.fixture
def covered(project):
    for name in "abcde":
        project.write(golden(name, 1, 2, 3, 4))
    project.write({CAMPAIGN: TEXT})
    return project


def test_statements_are_counted_once_by_mode_wave_and_tag(covered):
    status = json.loads(covered.run("status", "--json").out)
    assert (status["total"]["admitted"], status["total"]["statements"]) == (5, 20)
    assert status["in_scope"]["statements"] == 16
    assert [status["modes"][mode]["admitted"] for mode in ("strict", "discovery")] == [2, 3]
    assert {wave: each["files"] for wave, each in status["waves"].items()} == {
        "1": 2,
        "2": 1,
        "none": 1,
    }
    assert {tag: each["coverage"] for tag, each in status["tags"].items()} == {
        "ints": "gate",
        "json": "gate",
        "ranges": "uncovered",
        "xml": "discovery",
    }
    assert "Admitted 5 of 20 statements (25%)" in covered.run("status").out


def test_gaps_are_listed_and_fail_only_under_check(covered):
    result = covered.run("status", "--gaps")
    assert (result.code, "ranges" in result.out, "xml" in result.out) == (0, True, False)
    assert covered.run("status", "--check").code == 1
    covered.write({CAMPAIGN: TEXT.replace("xml, ranges", "xml")})
    assert covered.run("status", "--check").code == 0
