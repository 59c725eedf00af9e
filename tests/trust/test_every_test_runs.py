"""A test that exists either runs, or the command says why not."""

import pytest

from tests.support.campaigns import CAMPAIGN, UNTIDY, golden, goldens, ran, silent
from tests.support.reviewing import wrong


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("billing/tax", "billing/tax.sql"),
        ("a/b/c/deep", "a/b/c/deep.sql"),
        ("Shout", "Shout.SQL"),
        ("two words", "two words.sql"),
        (".hidden", ".hidden.sql"),
    ],
)
def test_a_test_is_found_however_deep_it_lies_and_however_it_is_typed(desk, name, file):
    files = golden(name, wrong(2))
    desk.write(goldens("top") | {f"sql/{file}": files.pop(f"sql/{name}.sql")} | files)
    assert desk.test().code == 1
    assert desk.verdicts(name) == {1: "wrong-result"}
    assert desk.command("gate", "--dsn", desk.dsn, "--use-existing").code == 1
    assert "delete it" not in desk.command("check").text
    assert (desk.test(f"sql/{file}").code, ran(desk)) == (1, [(name, False)])
    assert desk.accept("--yes").code == 0
    assert desk.test().code == 0


def test_a_linked_folder_holds_tests_too(desk):
    desk.write(goldens("top") | {"elsewhere/t.sql": "SELECT 2 AS n;\n", "expected/link/t.out": ""})
    (desk.root / "sql/link").symlink_to("../elsewhere")
    (desk.root / "elsewhere/loop").symlink_to("../sql")
    desk.test()
    assert ran(desk) == [("link/t", False), ("top", True)]


@pytest.mark.parametrize(
    "include",
    [
        "\\i sql/lib/outer.sql\n",
        "\\ir sql/lib/outer.sql\n",
        "\\getenv src PG_ABS_SRCDIR\n\\set f :src '/sql/lib/outer.sql'\n\\i :f\n",
    ],
)
def test_a_file_that_a_test_includes_is_no_test_but_its_neighbour_is(desk, include):
    helpers = {"sql/lib/outer.sql": "\\ir inner.sql\n", "sql/lib/inner.sql": ""}
    desk.write(silent("top", "\\set ECHO none\n") | helpers)
    desk.write({"sql/top.sql": f"\\set ECHO none\n{include}-- \\i sql/lib/fresh.sql\n"})
    assert (desk.test().code, ran(desk)) == (0, [("top", True)])
    assert desk.command("check").code == 0
    desk.write({"sql/lib/fresh.sql": "SELECT 1;\n"})
    assert (desk.test().code, desk.file("lib/fresh")["status"]) == (1, "new")


def test_a_script_with_another_ending_is_refused_if_it_has_an_expected_file(desk):
    desk.write(goldens("top") | {"sql/other.pgsql": "SELECT 1;\n", "expected/other.out": ""})
    result = desk.test()
    assert (result.code, "other.pgsql" in result.err) == (2, True)


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({}, ["a", "tidy", "b", "tidy"]),
        ({"order": "test: a\ntest: tidy\ntest: b\ntest: tidy\n"}, ["--schedule", "order"]),
        ({CAMPAIGN: "files: {a: strict, b: strict, tidy: strict}"}, ["a", "tidy", "b", "tidy"]),
        (
            {
                CAMPAIGN: "schedule: order\nfiles: {a: strict, b: strict, tidy: strict}",
                "order": "test: a tidy\ntest: b\ntest: tidy\n",
            },
            [],
        ),
    ],
)
def test_a_test_that_is_named_twice_runs_twice(desk, files, words):
    desk.write(UNTIDY | files)
    assert desk.test(*words).code == 1
    assert ran(desk) == [("a", True), ("tidy", True), ("b", True), ("tidy", False)]
    before = desk.snapshot()
    assert desk.accept("--yes").code == 2  # no one file can match both outputs
    assert desk.snapshot() == before


def test_a_test_that_the_campaign_omits_runs_as_strict(desk):
    desk.write(goldens("listed") | golden("mine", wrong(2)) | {CAMPAIGN: "files: {listed: strict}"})
    assert (desk.test().code, desk.verdicts("mine")) == (1, {1: "wrong-result"})
    under_pytest = ["--pgregress-dsn", desk.dsn, "--pgregress-options=--use-existing"]
    assert desk.pytest("--pgregress", *under_pytest).code == 1
    assert 'omits "mine"' in desk.command("check").err


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("path", ["sql/t.sql", "expected/t.out", "part.sql"])
def test_a_file_in_a_wide_encoding_is_refused(desk, encoding, path):
    files = silent("t", "\\i part.sql\n") | {"part.sql": "\\set a 1\n"}
    desk.write(files | {path: files[path].encode(encoding)})
    result = desk.test()
    assert (result.code, encoding[:6].upper() in result.err) == (2, True)
    assert path in result.err


@pytest.mark.parametrize("stale_copy", [goldens("load"), {}])
def test_a_source_file_is_refused(desk, stale_copy):
    desk.write(goldens("plain") | stale_copy | {"input/load.source": "SELECT 1;\n"})
    result = desk.test()
    assert (result.code, ".source" in result.err, "\\getenv" in result.err) == (2, True, True)


def test_pytest_fails_a_test_whose_strict_prerequisite_failed(project, dsn):
    campaign = "files: {a: strict, m: {mode: discovery, requires: [a]}, b: {requires: [m]}}"
    project.write(golden("a", wrong(1)) | goldens("m", "b") | {CAMPAIGN: campaign})
    for file in ("sql/b.sql", "sql/m.sql"):
        result = project.pytest("--pgregress", "--pgregress-dsn", dsn, file)
        assert (result.code, "a:1" in result.out) == (1, True)


def test_nothing_says_passed_when_nothing_gated(desk):
    desk.write(golden("t", ("SELECT absent();", 1)) | {CAMPAIGN: "files: {t: discovery}"})
    results = [desk.test(), desk.test("--repeat", 2), desk.command("report", "--tap")]
    assert [result.code for result in results] == [0, 0, 0]
    texts = [*(result.text for result in results), (desk.latest / "summary.md").read_text()]
    assert not any("passed" in text.lower() for text in texts)
    page = desk.command("report", "--html", "-").out
    assert "passed" not in page[page.index("<body") : page.index("<script")].lower()
