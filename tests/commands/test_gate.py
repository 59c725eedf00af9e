import pytest

from tests.support.campaigns import CAMPAIGN, LOCK, answer, golden, goldens, rebased
from tests.support.project import ONE

WRONG = ("SELECT 8 AS n;", 9)


@pytest.fixture
def gate(project, dsn):
    def run(campaign=None, env=None):
        if campaign:
            project.write({CAMPAIGN: campaign})
            rebased(project)
        return project.run("gate", "--dsn", dsn, "--dbname", "gate_test", env=env)

    return run


def test_only_strict_files_and_slices_run_and_count(project, gate):
    project.write(goldens("a", "idle") | golden("b", 1, WRONG))
    campaign = "files:\n  a: strict\n  idle: discovery\n  b: {mode: discovery, slices: {x: 1}}\n"
    assert gate(campaign).code == 0
    assert [file["name"] for file in project.report()["files"]] == ["a", "b"]


def test_a_failure_shows_the_slice_and_its_sql_and_is_annotated(project, gate):
    project.write(golden("t", 1, WRONG))
    result = gate("files: {t: {mode: discovery, slices: {sums: 1-2}}}", {"GITHUB_ACTIONS": "true"})
    assert result.code == 1
    for text in ("sums", "t:2", "SELECT 8 AS n;", "::error file=sql/t.sql,line=2"):
        assert text in result.out


def test_a_gate_with_nothing_to_check_or_no_lock_does_not_pass(project, gate):
    project.write(goldens("t"))
    for entry in ("discovery", "{mode: strict, skip: 1}"):
        result = gate(f"files: {{t: {entry}}}")
        assert (result.code, "nothing to check" in result.err) == (2, True)
    project.write({CAMPAIGN: "files: {t: {mode: discovery, slices: {x: 1}}}"})
    result = gate()
    assert (result.code, "the lock lacks" in result.err) == (2, True)


def test_a_slice_after_a_quit_that_is_taken_fails(project, gate):
    head = "SELECT true AS stop \\gset\n\\if :stop\n\\quit\n"
    project.write({"sql/t.sql": f"{head}\\endif\nSELECT 1 AS n;\n", "expected/t_1.out": head})
    project.write({"expected/t.out": f"{head}\\endif\n{answer('SELECT 1 AS n;', 1)}"})
    assert gate("files: {t: {mode: discovery, slices: {x: 5}}}").code == 1


def test_a_slice_with_needs_runs_without_the_rest_of_its_file(project, gate):
    project.write(golden("t", "CREATE TABLE x AS SELECT 4 AS n;", "\\! touch ran", ("TABLE x;", 4)))
    assert gate("files: {t: {mode: discovery, slices: {x: {lines: 3, needs: 1}}}}").code == 0
    assert not (project.root / "ran").exists()
    assert "needs x" in project.read(LOCK)


def test_a_file_over_its_budget_fails(project, gate):
    project.write(golden("t", "DO 'BEGIN PERFORM pg_sleep(0.05); END';"))
    result = gate("files: {t: {mode: strict, budget: 10ms}}")
    assert (result.code, "budget" in result.out) == (1, True)


def test_a_campaign_that_cannot_be_read_is_not_taken_for_none(project, dsn):
    project.write(ONE)
    (project.root / "schedules").mkdir()
    (project.root / "schedules/default.yaml").symlink_to("gone.yaml")
    result = project.run("gate", "--dsn", dsn)
    assert (result.code, "default.yaml" in result.err) == (2, True)
