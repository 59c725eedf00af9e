import pytest

from tests.support.campaigns import (
    CAMPAIGN,
    LOCK,
    answer,
    checkout,
    golden,
    goldens,
    opened,
    problems,
)
from tests.support.postgres import bindir_of

WRONG = ("SELECT 8 AS n;", 9)
# What the environment says, so that a test can change a statement's behaviour and not its text.
READ_N = "\\getenv n N"
SHOW_N = ("SELECT :n AS n;", 1)
# 1 in the first run, then 2, 3...
RUN_NUMBER = "\\set run `echo >> runs; wc -l < runs`"


@pytest.fixture
def command(project, dsn):
    return lambda *words: project.run(*words, "--dsn", dsn, "--dbname", "admit_test")


def slices(project, name="t"):
    return {each.id: str(each.lines) for each in opened(project).campaign.entries[name].slices}


def discovery(*names):
    return {CAMPAIGN: "files:\n" + "".join(f"  {name}: discovery  # ours\n" for name in names)}


def test_an_older_server_goes_from_nothing_to_a_green_gate_that_can_turn_red(project, tmp_path):
    files = golden("literals", 1, ("SELECT 0x2 AS n;", 2), 3, READ_N, SHOW_N) | goldens("plain")
    source = checkout(tmp_path / "source", files | {"parallel_schedule": "test: literals plain\n"})
    young = "--bindir", bindir_of("15"), "--env", "N=1"
    assert project.run("init", "--upstream", "REL_18_3", "--from", source).code == 0
    assert project.run("run", *young).code == 0
    result = project.run("admit", "--all", *young)
    assert (result.code, "Admitted 5 statements in 2 files" in result.out) == (0, True)
    assert slices(project, "literals") == {"admitted": "1, 3-5"}
    assert opened(project).campaign.entries["plain"].mode == "strict"
    assert project.run("gate", *young).code == 0

    result = project.run("gate", *young, "--env", "N=2")
    assert (result.code, "literals:5" in result.out) == (1, True)


def test_a_named_range_goes_in_whole_or_not_at_all(project, command):
    project.write(golden("t", "-- sums", 1, 2, WRONG) | discovery("t"))
    before = project.read(CAMPAIGN)
    result = command("admit", "t:2-4")
    assert (result.code, "t:4 (wrong-result)" in result.out) == (1, True)
    assert command("admit", "t:1").code == 2
    result = command("admit", "t:1-3", "--id", "sums", "--dry-run")
    assert (result.code, "+      sums: 1-3" in result.out) == (0, True)
    assert project.read(CAMPAIGN) == before and not (project.root / LOCK).exists()

    assert command("admit", "t:1-3", "--id", "sums").code == 0
    assert (slices(project), problems(project)) == ({"sums": "1-3"}, [])
    assert "# ours" in project.read(CAMPAIGN)


def test_a_slice_that_cannot_stand_alone_is_refused(project, command):
    project.write(golden("t", "CREATE TABLE x AS SELECT 4 AS n;", ("TABLE x;", 4)) | discovery("t"))
    result = command("admit", "t:2", "--needs", "none")
    assert (result.code, "standing alone" in result.out, slices(project)) == (1, True, {})
    assert command("admit", "t:2", "--needs", "1").code == 0


def test_a_flaky_statement_stays_out_and_keeps_its_file_from_strict(project, command):
    second, third = ((f"SELECT (:run <> {run})::int AS n;", 1) for run in (2, 3))
    project.write(golden("t", RUN_NUMBER, second, 5, third) | discovery("t"))
    assert command("admit", "t").code == 0
    assert slices(project) == {"admitted": "1, 3"}


def test_admission_only_ever_tightens(project, command):
    campaign = """\
files:
  t: {mode: discovery, slices: {mine: 1, admitted: 2}}
  s:
    known:
      - {lines: 1, verdict: wrong-result, reason: mended}
      - {lines: 2, verdict: wrong-result, reason: still so}
  red: strict
"""
    project.write(golden("t", 1, WRONG, 3, 4) | golden("s", 1, WRONG) | golden("red", WRONG))
    project.write({CAMPAIGN: campaign})
    result = command("admit", "--all")
    assert (result.code, "The gate fails in t, red" in result.out) == (1, True)
    assert slices(project) == {"mine": "1", "admitted": "2-4"}
    entries = opened(project).campaign.entries
    assert ([each.reason for each in entries["s"].known], entries["red"].mode) == (
        ["still so"],
        "strict",
    )


def test_a_file_that_would_break_the_gate_by_joining_it_is_refused(project, command):
    project.write(golden("t", "CREATE TABLE x ();") | golden("s", "CREATE TABLE x ();"))
    project.write({CAMPAIGN: "files: {t: discovery, s: strict}"})
    result = command("admit", "t")
    assert (result.code, "s would then fail" in result.out) == (1, True)
    assert project.read(CAMPAIGN) == "files: {t: discovery, s: strict}"


def test_a_test_that_skips_itself_gives_nothing_and_cannot_pass_once_admitted(project, command):
    head = "\\getenv stop STOP\n\\if :stop\n\\quit\n"
    project.write({"sql/t.sql": f"{head}\\endif\nSELECT 1 AS n;\n", "expected/t_1.out": head})
    project.write({"expected/t.out": f"{head}\\endif\n{answer('SELECT 1 AS n;', 1)}"})
    project.write(discovery("t"))
    assert "skipped itself" in command("admit", "--all", "--env", "STOP=on").out
    assert project.read(CAMPAIGN) == discovery("t")[CAMPAIGN]
    assert command("admit", "--all", "--env", "STOP=off").code == 0
    assert command("gate", "--env", "STOP=on").code == 1


def test_a_slice_cannot_pass_on_another_expected_file(project, command):
    project.write(golden("t", READ_N, SHOW_N) | discovery("t"))
    project.write({"expected/t_1.out": golden("t", READ_N, (SHOW_N[0], 2))["expected/t.out"]})
    assert command("admit", "t:2", "--env", "N=1").code == 0
    assert command("gate", "--env", "N=2").code == 1
    (project.root / "expected/t.out").replace(project.root / "expected/t.pg18.out")
    assert "admitted on expected/t.out, which is gone" in problems(project)[0]


def test_a_match_that_proves_nothing_stays_out(project, command):
    files = golden(
        "t", "CREATE TABLE pets (a no_such_type);", 1, "DROP TABLE pets;", "TRUNCATE pets;"
    )
    files["expected/t.out"] += 'ERROR:  relation "pets" does not exist\n'
    project.write(files | discovery("t"))
    assert "1 left out: matched only by accident" in command("admit", "t").out
    assert slices(project) == {"admitted": "2"}


@pytest.mark.parametrize(("keys", "admitted"), [("", "3-5"), ("tolerate: [order]\n", None)])
def test_an_engine_with_row_orders_of_its_own_is_not_held_to_a_lucky_one(
    project, command, real_psql, keys, admitted
):
    union = "SELECT 1 AS n UNION ALL SELECT 2"
    sql = f"VALUES (8), (9);\n{union};\n{union} ORDER BY 1;\n{union} LIMIT 1;\nVALUES (1), (2);\n"
    expected = real_psql(sql.encode()).replace(b" 8\n       9\n", b" 9\n       8\n")
    project.write({"sql/t.sql": sql, "expected/t.out": expected})
    project.write({CAMPAIGN: keys + "files: {t: discovery}\n"})
    assert command("admit", "--all").code == 0
    assert slices(project).get("admitted") == admitted
    assert opened(project).campaign.entries["t"].mode == ("discovery" if admitted else "strict")
