"""`--pg` with several versions."""

import json

import pytest

from pgregress.model.options import Options
from pgregress.workflows.matrix import legs_of
from tests.support.campaigns import CAMPAIGN, golden, goldens
from tests.support.postgres import VERSION

BOTH = ("--pg", f"17,{VERSION}")
ONLY_ON_18 = golden(
    "age", 1, ("SELECT current_setting('server_version_num')::int / 10000 % 10 AS n;", 8)
)


def test_each_version_has_its_run_and_one_table_compares_them(project):
    project.write(ONLY_ON_18)
    result = project.run("run", *BOTH, "--out", "legs")
    assert result.code == 1
    reports = [json.loads(project.read(f"legs/pg{leg}/report.json")) for leg in ("17", VERSION)]
    assert [(each["endpoint"]["major"], each["exit_code"]) for each in reports] == [
        (17, 1),
        (18, 0),
    ]
    table = [line.split()[:3] for line in result.out.rpartition("Versions")[2].splitlines()]
    assert ["result", "failed", "passed"] in table and ["age:2", "wrong-result", "match"] in table
    assert project.report() == reports[0]


def test_an_allowed_failure_does_not_gate(project):
    project.write(ONLY_ON_18 | {CAMPAIGN: "files: {age: strict}\n"})
    result = project.run("gate", *BOTH, "--allow-failure", "17")
    assert result.code == 0 and "failed (allowed)" in result.out


def test_a_server_that_does_not_start_spoils_its_own_leg(project):
    project.write(goldens("a"))
    result = project.run("run", *BOTH, "--set", "io_method=sync", "--allow-failure", "18")
    assert result.code == 2 and "io_method" in result.err
    assert ["result", "invalid", "passed"] in [line.split() for line in result.out.splitlines()]


def test_all_is_every_supported_major():
    assert legs_of(Options(pg="17, ALL,")) == ["17", "15", "16", "18"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--pg", "18,seventeen"], '"seventeen" is not a PostgreSQL version'),
        ([*BOTH, "--allow-failure", "16"], "none of the versions to run"),
        ([*BOTH, "--out", "sql"], "give --out a new or empty folder"),
        ([*BOTH, "--bindir", "."], "--bindir names one server"),
    ],
)
def test_a_mistake_is_refused_before_any_leg(project, words, cause):
    project.write(goldens("a"))
    result = project.run("run", *words)
    assert result.code == 2 and cause in result.err
    assert not (project.root / ".internal").exists()
