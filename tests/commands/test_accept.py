"""`accept` with no terminal: what it takes, and what it writes."""

import shutil
import subprocess
from codecs import BOM_UTF8

import pytest

from tests.support.campaigns import CAMPAIGN, LOCK, checkout, git, golden
from tests.support.postgres import bindir_of
from tests.support.project import COMMAND, ONE, ONE_OUT, ONE_SQL
from tests.support.reviewing import OUT, THREE, text, wrong


def test_with_no_choice_it_lists_what_is_pending_and_where_it_came_from(desk):
    before = desk.tested(THREE, {"sql/fresh.sql": ONE_SQL}).snapshot()
    for result in (desk.accept(), desk.accept("t", "fresh"), desk.accept("--errors")):
        assert result.code == 1
        assert "t:2    wrong-result  SELECT 2 AS n;" in result.out
        assert "fresh  new test" in result.out
        assert desk.latest.resolve().name in result.out
        assert desk.report()["endpoint"]["description"] in result.out
    assert desk.snapshot() == before


def test_a_run_that_passed_leaves_nothing_to_do(desk):
    result = desk.tested(ONE).accept()
    assert (result.code, result.out.splitlines()[-1]) == (0, "Nothing to accept.")


def test_lines_are_accepted_in_turns_on_one_run(desk):
    # The first answer is longer than the right one, so accepting it moves the others.
    desk.tested(golden("t", wrong(1, 123456), wrong(2), wrong(3)))
    assert desk.accept("t:1").code == 0
    assert desk.accept("t:3").code == 0
    assert desk.read(OUT) == text(1, wrong(2), 3)
    assert "2 accepted earlier" in desk.accept().out
    assert desk.accept("--yes").code == 0
    assert desk.read(OUT) == text(1, 2, 3)


def test_what_git_has_restored_is_pending_again(desk):
    desk.tested(THREE).accept("--yes")
    desk.write(THREE)
    assert desk.accept("t:2").code == 0
    assert desk.read(OUT) == text(wrong(1), 2, wrong(3))


def test_only_and_new_each_take_their_own(desk):
    trimmed = ONE_OUT.replace(" n \n", " n\n")
    desk.tested(THREE, ONE, {"expected/one.out": trimmed, "sql/fresh.sql": ONE_SQL})
    assert desk.accept("--only", "whitespace").code == 0
    assert desk.read("expected/one.out") == ONE_OUT
    assert not (desk.root / "expected/fresh.out").exists()
    assert desk.accept("--new").code == 0
    assert (desk.read("expected/fresh.out"), desk.read(OUT)) == (ONE_OUT, THREE[OUT])


def test_names_may_be_globs_and_paths(desk):
    desk.tested({f"sql/{name}.sql": ONE_SQL for name in ("a1", "a2", "b", "c")})
    assert desk.accept("a*", "sql/b.sql", "--yes").code == 0
    assert sorted(path.stem for path in desk.root.glob("expected/*")) == ["a1", "a2", "b"]


@pytest.mark.parametrize("sql_end", ["\n", "\r\n"])
def test_line_ends_bom_and_mode_are_kept_and_a_lone_cr_is_data(desk, sql_end):
    sql = "SELECT 1 AS n;\n\\echo 'a\\rb'\n".replace("\n", sql_end)
    saved = text(wrong(1)) + "\\echo 'a\\rb'\nx\n"
    desk.tested({"sql/t.sql": sql, OUT: BOM_UTF8 + saved.replace("\n", "\r\n").encode()})
    (desk.root / OUT).chmod(0o440)
    assert desk.accept("--yes").code == 0
    right = text(1) + "\\echo 'a\\rb'\na\rb\n"
    assert desk.read(OUT) == "\ufeff" + right.replace("\n", "\r\n")
    assert (desk.root / OUT).stat().st_mode & 0o777 == 0o440
    assert desk.test().code == 0


def test_a_link_stays_a_link(desk):
    desk.write({"sql/t.sql": THREE["sql/t.sql"], "kept/t.out": THREE[OUT], "expected/.keep": ""})
    (desk.root / OUT).symlink_to("../kept/t.out")
    assert desk.tested().accept("--yes").code == 0
    assert (desk.root / OUT).is_symlink()
    assert desk.read("kept/t.out") == text(1, 2, 3)


def test_masked_output_is_stored_and_the_sql_is_not_masked(desk):
    sql = "SELECT 'pid ' || pg_backend_pid() AS who; -- as in pid 5\n"
    campaign = "masks: [{match: 'pid \\d+', as: pid N}]\nfiles: {t: strict, fresh: strict}\n"
    desk.tested({CAMPAIGN: campaign, "sql/t.sql": sql, OUT: sql, "sql/fresh.sql": sql})
    assert desk.accept("--yes").code == 0
    stored = f"{sql}  who  \n-------\n pid N\n(1 row)\n\n"
    assert desk.read(OUT) == desk.read("expected/fresh.out") == stored
    assert desk.test().code == 0


def test_a_dry_run_prints_a_patch_that_git_applies(desk):
    desk.tested(
        THREE,
        {"sql/crlf.sql": ONE_SQL, "expected/crlf.out": text(wrong(7)).replace("\n", "\r\n")},
        {"sql/open.sql": "\\echo -n b\n", "expected/open.out": "\\echo -n b\na"},
        {"sql/with space.sql": "\\echo '\\351'\n", "sql/empty.sql": ""},
    )
    git(desk.root, "init")
    before = desk.snapshot()
    done = subprocess.run(
        [*COMMAND, "accept", "--dry-run"], stdin=subprocess.DEVNULL, capture_output=True, check=True
    )
    assert desk.snapshot() == before
    subprocess.run(["git", "apply"], input=done.stdout, capture_output=True, check=True)
    assert desk.test().code == 0
    assert desk.read("expected/crlf.out") == ONE_OUT.replace("\n", "\r\n")


def test_a_patch_applies_in_a_project_below_the_top_of_its_repository(desk):
    git(desk.root.parent, "init")
    patch = desk.tested(THREE).accept("--dry-run", "t:2").out
    subprocess.run(["git", "apply"], input=patch.encode(), capture_output=True, check=True)
    assert desk.read(OUT) == text(wrong(1), 2, wrong(3))


def test_per_version_leaves_the_other_versions_file_alone(project):
    old, new = (("run", "--bindir", bindir_of(version)) for version in ("17", "18.3"))
    project.write({"sql/t.sql": "\\dx plpgsql\n"})
    project.run(*old)
    assert project.run("accept", "--new").code == 0
    recorded = project.read(OUT)
    assert project.run(*new).code == 1
    assert project.run("accept", "--per-version", "--yes").code == 0
    assert project.read(OUT) == recorded
    assert "Default version" in project.read("expected/t.pg18.out")
    assert project.run(*new).code == project.run(*old).code == 0


def test_an_alternative_takes_the_next_free_number_and_later_turns_follow_it(desk):
    far = {"expected/t_1.out": "far off\n" * 30}
    desk.tested(THREE, far, {"sql/t_2.sql": ONE_SQL})
    assert desk.accept("t:1", "--alternative").code == 0
    assert desk.accept("t:2", "--alternative").code == desk.accept("t:3").code == 0
    assert desk.read("expected/t_3.out") == text(1, 2, 3)
    assert desk.read(OUT) == THREE[OUT]
    assert desk.test("t").code == 0


def test_it_writes_to_the_file_that_was_compared(desk):
    desk.tested(THREE, {"expected/t_1.out": text(1, 2, wrong(3))}).accept("--yes")
    assert (desk.read(OUT), desk.read("expected/t_1.out")) == (THREE[OUT], text(1, 2, 3))


def test_an_admission_follows_to_the_alternative(desk):
    desk.write(golden("t", 1) | {CAMPAIGN: "files: {t: discovery}\n"})
    assert desk.command("admit", "t", "--dsn", desk.dsn, "--use-existing").code == 0
    desk.tested(golden("t", wrong(1)))
    assert desk.accept("--yes", "--alternative").code == 0
    assert "\tt_1.out" in desk.read(LOCK)
    assert desk.command("gate", "--dsn", desk.dsn, "--use-existing").code == 0


def test_an_admission_stays_off_an_alternative_that_bypasses_its_statements(desk):
    sql = "\\if :{?unset}\n\\echo here\n\\endif\n"
    desk.write({"sql/t.sql": sql, OUT: sql.replace("here\n", "here\nhere\n")})
    desk.write({CAMPAIGN: "files: {t: {mode: discovery, slices: {s: 1-3}}}\n"})
    desk.write({LOCK: "expected\tt\tslice s\tt.out\n"})
    assert desk.test().code == 1
    assert desk.accept("t", "--yes", "--alternative").code == 0
    assert "t_1.out" not in desk.read(LOCK)
    assert desk.test().code == 1


def test_a_known_entry_goes_when_its_statement_is_accepted_in_another_form(desk):
    campaign = (
        "files:\n  t:\n    mode: strict\n    known: [{lines: 1, verdict: order, reason: r}]\n"
    )
    desk.tested(golden("t", wrong(1)), {CAMPAIGN: campaign})
    assert desk.accept("--yes").code == 0
    assert "known" not in desk.read(CAMPAIGN)
    assert desk.test().code == desk.command("check").code == 0


@pytest.fixture
def pinned(desk, tmp_path):
    source = checkout(tmp_path / "upstream", THREE)
    head = f"# ours\nupstream: {{tag: v1, from: '{source}'}}\n"
    desk.write({CAMPAIGN: head + "files:\n  t: strict\n"})
    assert desk.command("setup").code == 0
    return desk.tested()


def test_a_pinned_checkouts_differences_become_known(pinned):
    refused = pinned.accept("--yes")
    assert (refused.code, "--reason" in refused.err) == (2, True)
    assert pinned.accept("--yes", "--per-version").code == 2
    assert "+++ b/schedules/default.yaml" in pinned.accept("--dry-run", "--reason", "r").out

    assert pinned.accept("t:2", "--reason", "it's: #2").code == 0
    assert pinned.accept("--yes", "--reason", "the others").code == 0
    assert pinned.read(CAMPAIGN).startswith("# ours\n")
    assert pinned.read(CAMPAIGN).count("wrong-result") == 3
    assert pinned.read(".internal/upstream/v1/" + OUT) == THREE[OUT]
    assert pinned.test().code == pinned.command("check").code == 0


def test_a_pinned_checkout_is_not_edited_as_a_plain_folder_either(pinned):
    pinned.test("--suite", ".internal/upstream/v1")
    result = pinned.accept("--yes")
    assert (result.code, "pinned upstream checkout" in result.err) == (2, True)


def test_a_copied_project_is_edited_and_not_its_original(desk, tmp_path, monkeypatch):
    copy = shutil.copytree(desk.tested(THREE).root, tmp_path / "copy", symlinks=True)
    monkeypatch.chdir(copy)
    assert desk.accept("--yes").code == 0
    assert ((copy / OUT).read_text(), desk.read(OUT)) == (text(1, 2, 3), THREE[OUT])


def test_after_compat_bytes_are_written_as_they_are_and_where_it_looks(project, bindir):
    project.write({"in/sql/t.sql": THREE["sql/t.sql"], "in/sql/fresh.sql": ONE_SQL})
    project.write({f"apart/{OUT}": THREE[OUT].replace("\n", "\r\n")})
    flags = f"--bindir={bindir}", "--temp-instance=tmp", "--inputdir=in", "--expecteddir=apart"
    assert project.run("compat", *flags, "t", "fresh").code
    assert project.run("accept", "--yes").code == 0
    assert project.read(f"apart/{OUT}") == text(1, 2, 3)
    assert project.run("compat", *flags, "t", "fresh").code == 0


def test_a_folder_that_out_reuses_forgets_earlier_decisions(desk):
    desk.write(THREE)
    desk.test("--out", "out")
    desk.accept("--run", "out", "t:1")
    desk.test("--out", "out")
    assert desk.accept("--run", "out", "--yes").code == 0
    assert desk.read(OUT) == text(1, 2, 3)
