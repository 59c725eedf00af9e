import json
import shutil

import pytest

from tests.support.campaigns import golden
from tests.support.project import ONE, ONE_OUT, ONE_SQL, Project
from tests.support.reviewing import wrong

CAMPAIGN = """\
files:
  one: strict
  a: {mode: strict, requires: [one]}
  b: {mode: strict, requires: [one]}
"""
WRONG = ONE_OUT.replace(" 7\n", " 8\n")


@pytest.fixture(scope="module")
def ran(tmp_path_factory, bindir):
    """The runs `whole`, `shard1` and `shard2`, in which b fails, and `before`, in which a does."""
    project = Project(tmp_path_factory.mktemp("report"))
    project.write(ONE | {"sql/a.sql": ONE_SQL, "sql/b.sql": ONE_SQL})
    project.write({"schedules/default.yaml": CAMPAIGN})
    project.write({"expected/a.out": WRONG, "expected/b.out": ONE_OUT})
    project.run("run", "--bindir", bindir, "--out", "before")
    project.write({"expected/a.out": ONE_OUT, "expected/b.out": WRONG})
    for shard in (1, 2):
        project.run("run", "--bindir", bindir, "--shard", f"{shard}/2", "--out", f"shard{shard}")
    project.run("run", "--bindir", bindir, "--out", "whole")
    return project


def test_the_summary_is_the_default_and_reading_a_failed_run_is_no_failure(ran):
    printed = ran.run("report", "--run", "whole", "--slowest")
    assert printed.code == 0
    for part in ("endpoint", "2 of 3 statements", "Slowest files", "FAILED"):
        assert part in printed.out


def test_formats_go_to_files_or_to_standard_output(ran):
    flags = ("--json", "--html", "--tap", "ci/t.tap", "--junit=j.xml", "--markdown", "s.md")
    printed = ran.run("report", "--run", "whole", *flags)
    assert printed.out == ran.read("whole/report.json")
    assert ran.read("j.xml") == ran.read("whole/junit.xml")
    assert ran.read("s.md") == ran.read("whole/summary.md")
    assert "not ok 3 - b" in ran.read("ci/t.tap")
    assert ran.read("whole/report.html").startswith("<!doctype html>")


def test_against_lists_regressions_and_progress(ran):
    out = " ".join(ran.run("report", "--run", "whole", "--against", "before").out.split())
    assert "Regressions 1 statement b:1 match -> wrong-result SELECT 7 AS n;" in out
    assert "Progress 1 statement a:1 wrong-result -> match" in out


def test_merged_shards_are_a_run_with_the_verdicts_of_a_whole_one(ran):
    def verdicts(folder):
        files = json.loads(ran.read(f"{folder}/report.json"))["files"]
        return [(each["name"], each["status"], each["differences"]) for each in files]

    assert ran.run("report", "--merge", "shard2", "shard1", "--out", "merged").code == 1
    assert verdicts("merged") == verdicts("whole")
    diffs = ran.read("merged/regression.diffs")
    assert diffs.partition("@@")[2] == ran.read("whole/regression.diffs").partition("@@")[2] != ""
    assert "a:1  match" in ran.run("show", "a:1").out


def test_shards_of_which_only_the_report_was_kept_merge(ran):
    for shard in ("shard1", "shard2"):
        (ran.root / f"bare-{shard}").mkdir()
        shutil.copy(ran.root / shard / "report.json", ran.root / f"bare-{shard}")
    merged = ran.run("report", "--merge", "bare-shard1", "bare-shard2")
    assert (merged.code, "2 of 3 statements" in merged.out) == (1, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--merge shard1", "shard 2/2 is missing"),
        ("--merge shard1 shard2 --out shard1", "one of the runs"),
        ("--tap --junit", "only one output"),
        ("whole whole", "--merge"),
    ],
)
def test_misuse_is_refused(ran, arguments, message):
    refused = ran.run("report", *arguments.split())
    assert (refused.code, message in refused.err) == (2, True)


@pytest.mark.parametrize(
    ("kept", "name", "out"),
    [
        ("by-file", "by-file/report.json", "by-file"),
        (".internal/pg-regress/by-name", "by-name", ".internal/pg-regress/by-name"),
        ("matrix/pg18", "matrix/pg18", "matrix"),
    ],
)
@pytest.mark.parametrize("other", ["shard1", "absent"])
def test_a_refused_merge_never_empties_one_of_its_runs(ran, kept, name, out, other):
    shutil.copytree(ran.root / "shard1", ran.root / kept, dirs_exist_ok=True)
    assert ran.run("report", "--merge", other, name, "--out", out).code == 2
    assert ran.read(f"{kept}/report.json") == ran.read("shard1/report.json")


def test_a_passing_run_in_a_log_loads_no_display_library(ran, bindir):
    done = ran.run("run", "one", "--bindir", bindir, env={"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.rpartition("|")[2].strip() for line in done.err.splitlines()}
    assert (done.code, "click" in loaded) == (0, True)
    assert not loaded & {"rich", "jinja2", "pygments", "unidiff"}


def test_markdown_and_html_carry_a_comparison_even_if_the_run_passed(desk):
    campaign = {"schedules/default.yaml": "files: {t: discovery, u: strict}"}
    desk.write(golden("t", 1, 2) | golden("u", 1) | campaign)
    desk.test("--out", "before")
    desk.tested(golden("t", 1, wrong(2)))
    comment = desk.command("report", "--against", "before", "--markdown").out
    assert comment.startswith("## pgregress: passed, with 1 regression\n")
    assert "| `t:2` | `match -> wrong-result` | `SELECT 2 AS n;` |" in comment
    assert "Regressions" in desk.command("report", "--against", "before", "--html", "p.html").out
    assert "1 regression" in desk.read("p.html")
