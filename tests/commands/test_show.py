import pytest

from tests.support.campaigns import golden
from tests.support.project import ONE_OUT, ONE_SQL, Project

SQL = f"-- a comment\n{ONE_SQL}SELECT 'pear'\n\n  AS fruit;\nSELECT 8 AS n;\n"
OUT = (
    f"-- a comment\n{ONE_OUT}"
    "SELECT 'pear'\n  AS fruit;\n fruit \n-------\n pear\n(1 row)\n\n"
    "SELECT 8 AS n;\n n \n---\n 9\n(1 row)\n\n"
)


@pytest.fixture(scope="module")
def ran(tmp_path_factory, bindir):
    """A project whose last run was written with --out."""
    project = Project(tmp_path_factory.mktemp("show"))
    project.write({"sql/a.b.sql": SQL, "expected/a.b.out": OUT, "sql/fresh.sql": ONE_SQL})
    assert project.run("run", "--bindir", bindir, "--out", "elsewhere").code == 1
    return project


def test_a_file_shows_its_differences_only(ran):
    out = ran.run("show", "sql/a.b.sql").out
    assert "a.b:6  wrong-result" in out
    assert "-  9\n     +  8" in out
    assert "2 of 3 statements matched" in out
    assert "pear" not in out


def test_any_line_of_a_matching_statement_shows_it_with_its_output(ran):
    shown = ran.run("show", "a.b:5")
    assert shown.code == 0
    assert "a.b:3  match" in shown.out
    assert shown.out.split()[-5:] == ["fruit", "-------", "pear", "(1", "row)"]


def test_a_range_shows_every_statement_in_order(ran):
    out = ran.run("show", "a.b:1-6", "--run", "elsewhere").out
    titles = [line.split()[1:3] for line in out.splitlines() if line.startswith("──")]
    assert titles == [["a.b:2", "match"], ["a.b:3", "match"], ["a.b:6", "wrong-result"]]


def test_a_statement_of_a_new_test_is_not_called_a_match(ran):
    assert "fresh:1  new" in ran.run("show", "fresh:1").out


@pytest.mark.parametrize(
    ("target", "message"),
    [("a.b:1", "no statement"), ("a.b:x", "is not a line"), ("frish", 'did you mean "fresh"')],
)
def test_a_target_that_names_nothing_is_an_error(ran, target, message):
    shown = ran.run("show", target)
    assert (shown.code, shown.out) == (2, "")
    assert message in shown.err


def test_after_an_edit_differences_still_show_and_matches_are_refused(ran):
    ran.write({"sql/a.b.sql": f"\n{SQL}"})
    difference, match = ran.run("show", "a.b:6"), ran.run("show", "a.b:3")
    ran.write({"sql/a.b.sql": SQL})
    assert "SELECT 8" in difference.out
    assert (match.code, "changed since the run" in match.err) == (2, True)


def test_a_new_test_shows_its_output_and_its_errors(desk):
    many = "SELECT 1 AS one;\n" * 30
    desk.write({"sql/t.sql": f"SELECT gen_random_uuid();\n{many}SELECT ordrs;\n"})
    ran, shown = desk.test("--mask", "uuid").out, desk.command("show", "t").out
    for out in (ran, shown):
        assert "<uuid>" in out
        assert 'error at t:32: column "ordrs" does not exist' in out
        assert "no expected file, 1 error" in out
    assert "12 more statements: `pgregress show t`" in ran
    assert shown.count("(1 row)") == 31


def test_a_group_lists_its_statements_and_their_followers(desk):
    made = ("CREATE TABLE t (v pear);", "INSERT INTO t VALUES (1);", "CREATE TABLE u (v pear);")
    desk.tested(golden("a", *made, "CREATE TABLE w (v plum);"))
    [group, _] = desk.report()["groups"]
    assert (group["name"], group["count"], group["followers"]) == ("type pear", 3, 1)
    listed = desk.command("show", "--group", "PEAR").out.split("── type pear")[1].splitlines()[1:]
    assert [line.split()[0] for line in listed] == ["a:1", "a:3", "a:2", "3"]
    assert "follows a:1" in listed[2]
    assert "1  type plum" in desk.command("show", "--group").out
    assert '"type pear" (3), "type plum" (1)' in desk.command("show", "--group", "type").err
    assert 'did you mean "type pear"' in desk.command("show", "--group", "type peer").err
    assert desk.command("show").code == desk.command("show", "a", "--group", "pear").code == 2
