"""make says which tests run, in which order and with which options. Needs make."""

import os

import pytest

from pgregress.model.options import Options
from tests.support.campaigns import (
    CAMPAIGN,
    UNTIDY,
    golden,
    goldens,
    order,
    plan,
    problems,
    ran,
    refusal,
)
from tests.support.extension import makefile
from tests.support.postgres import VERSION, bindir_of, query

pytestmark = pytest.mark.usefixtures("on_path")

BY_VERSION = makefile(
    "REGRESS = b a", "ifeq ($(MAJORVERSION),17)\nREGRESS += old\nendif\nREGRESS += v$(MAJORVERSION)"
)


def warnings(project):
    return "\n".join(each.cause for each in plan(project).warnings)


@pytest.mark.parametrize(
    ("files", "tests"),
    [
        (makefile("REGRESS = $(sort $(notdir $(basename $(wildcard sql/*))))"), "a | b | c"),
        (makefile("REGRESS = $(shell echo c a)"), "c | a"),
        (makefile("REGRESS = a\nifdef ABSENT\nREGRESS += b\nendif", "REGRESS += c"), "a | c"),
        (makefile("REGRESS = --schedule list c") | {"list": "test: b a\n"}, "b a | c"),
        (makefile("REGRESS = `echo b` 'a' \\\n c # comment"), "b | a | c"),
        (makefile("REGRESS = b\nNO_INSTALLCHECK = 1"), "b"),
        (
            makefile("", "installcheck:\n\t$(pg_regress_installcheck) c b >log 2>&1 || cat log"),
            "c | b",
        ),
        (makefile("", "installcheck: more\nmore:\n\t$(pg_regress_installcheck) c"), "c"),
        ({"Makefile": "REGRESS = b\ninclude x.mk\n", "x.mk": makefile("")["Makefile"]}, "b"),
        ({"GNUmakefile": makefile("REGRESS = c")["Makefile"].replace("\n", "\r\n", 1)}, "c"),
        ({"Makefile": "# A list.\nREGRESS = b \\\n a\n"}, "b | a"),
    ],
)
def test_the_tests_are_those_that_make_would_run(project, files, tests):
    project.write(goldens("a", "b", "c") | files)
    assert order(project) == tests


def test_tests_run_in_the_users_folder_when_make_has_nothing_to_write(project):
    project.write(goldens("a") | makefile("REGRESS = a"))
    assert plan(project, flags=Options()).workdir == project.root


def test_each_run_asks_again_for_its_own_version(desk):
    bindir_of("17")
    desk.write(goldens("a", "b", "old", "v17", "v18") | BY_VERSION)
    assert desk.command("init").code == 0
    desk.write({CAMPAIGN: desk.read(CAMPAIGN) + "files: {old: {timeout: 5s}}\n"})
    assert (order(desk), problems(desk)) == ("b | a | v18", [])
    assert order(desk, flags=Options(pg="17")) == "b | a | old | v17"
    assert "does not name them for PostgreSQL 18: v17" in warnings(desk)
    desk.write(makefile("REGRESS = a"))
    assert (order(desk), order(desk, "b")) == ("a", "b")


def test_a_campaign_adds_tests_and_says_which_it_holds_back(project):
    campaign = "files: {extra: strict, b: {mode: backlog, reason: slow}}"
    project.write(goldens("a", "b", "extra") | makefile("REGRESS = a b") | {CAMPAIGN: campaign})
    assert order(project) == "a | extra"
    assert "though the Makefile names them: b" in warnings(project)


def test_the_options_are_those_that_make_would_give(project):
    flags = "--inputdir=test --load-extension=cube --create-role=x,y --max-connections=3"
    flags += " --temp-config $(top_srcdir)/contrib/thing/thing.conf --dbname=ignored"
    text = f"REGRESS = a\nREGRESS_OPTS = {flags}\nENCODING = LATIN1\nexport PGTZ = UTC"
    project.write({"test/sql/a.sql": "", "thing.conf": ""})
    project.write(makefile(text, "REGRESS_OPTS += --dbname=mine\nexport PGPORT = 5432"))
    assert plan(project).options.given() == {
        "dbname": "mine",
        "encoding": "LATIN1",
        "extensions": ("cube",),
        "roles": ("x", "y"),
        "jobs": 3,
        "log_line_prefix": "%m [%p] ",
        "config_files": (project.root / "thing.conf",),
        "env": (("PGTZ", "UTC"),),
    }


def test_a_role_is_created_and_removed(desk, dsn, server):
    desk.write(golden("t", "SET ROLE of_make;", "CREATE SCHEMA s;"))
    desk.write(makefile("REGRESS = t\nREGRESS_OPTS = --create-role=of_make"))
    assert desk.command("run", "--pg", VERSION).code == 0
    assert desk.command("run", "--dsn", dsn, "--dbname", "with_role").code == 0
    assert query(server.conninfo, "SELECT FROM pg_roles WHERE rolname = 'of_make'") == []


@pytest.mark.parametrize("expected", ["expected", "test/expected"])
def test_scripts_find_files_where_make_installcheck_would(desk, expected):
    script = "\\copy (SELECT 7) TO 'results/n'\n\\! cat results/n test/data/m\n"
    desk.write({"test/sql/io.sql": script, f"{expected}/io.out": script, "test/data/m": "8\n"})
    desk.write(makefile("REGRESS = io new\nREGRESS_OPTS = --inputdir=test"))
    desk.write({"test/sql/new.sql": "SELECT;\n"})
    assert (desk.test().code, desk.accept("--yes").code, desk.test().code) == (1, 0, 0)
    assert desk.read(f"{expected}/io.out") == script + "7\n8\n"
    assert (desk.root / expected / "new.out").exists()


def test_files_that_make_generates_are_made_in_a_copy_and_never_stale(desk):
    rules = "installcheck: list sql/made.sql\nlist:\n\techo test: made >$@\n"
    rules += "sql/made.sql: made.in\n\tcp $< $@"
    files = golden("made", 1) | makefile(
        "REGRESS = --schedule list\nEXTRA_CLEAN = sql/made.sql", rules
    )
    desk.write(files | {"made.in": files["sql/made.sql"]})
    before = desk.snapshot()
    assert (desk.test().code, ran(desk), desk.snapshot()) == (0, [("made", True)], before)
    desk.write({"made.in": "SELECT 2 AS n;\n"})
    assert desk.test().code == 1


def test_what_is_not_run_is_named(project):
    project.write(goldens("a") | makefile("REGRESS = a\nTAP_TESTS = 1"))
    assert warnings(project) == "not run: the TAP_TESTS in t/"
    recipe = "installcheck:\n\t$(pg_regress_installcheck) a\n\techo next\n\tpg_prove t"
    recipe += "\n\t$(MAKE) -C sub installcheck"
    project.write(makefile("", recipe) | {"sub/Makefile": makefile("REGRESS = z")["Makefile"]})
    assert "`pg_prove t`" in warnings(project) and "another folder" in warnings(project)


def test_a_few_tests_run_after_the_one_that_creates_the_extension(desk):
    uses = golden("uses", ("SELECT cube_dim('(1,2)') AS n;", 3))
    files = golden("brief", "CREATE EXTENSION seg;", "DROP EXTENSION seg;") | goldens("other")
    files |= golden("init", "create extension if not exists cube;") | uses
    desk.write(files | makefile("REGRESS = brief init other uses"))
    assert desk.command("run", "--pg", VERSION, "uses").code == 1
    assert (ran(desk), desk.verdicts("uses")) == (
        [("init", True), ("uses", False)],
        {1: "wrong-result"},
    )
    desk.write(goldens("not_listed_yet"))
    assert order(desk, "not_listed_yet") == "init | not_listed_yet"
    assert desk.command("run", "--pg", VERSION, "--failed").code == 1
    assert desk.verdicts("uses") == {1: "wrong-result"}


@pytest.mark.parametrize("with_campaign", [False, True])
def test_a_test_that_is_named_twice_runs_twice(desk, with_campaign):
    desk.write(UNTIDY | makefile("REGRESS = a tidy b tidy"))
    assert not with_campaign or desk.command("init").code == 0
    assert desk.command("gate", "--dsn", desk.dsn, "--dbname", "twice").code == 1
    assert ran(desk) == [("a", True), ("tidy", True), ("b", True), ("tidy", False)]
    options = "--pgregress-options=--dbname=twice"
    assert (
        not with_campaign
        or desk.pytest("--pgregress", "--pgregress-dsn", desk.dsn, options).code == 1
    )


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (makefile("REGRESS = plain gone"), '"gone" is gone'),
        (makefile("REGRESS = plain load") | {"input/load.source": ""}, ".source"),
        (makefile("REGRESS = load") | goldens("load") | {"input/load.source": ""}, "\\getenv"),
        (makefile("REGRESS = ../plain"), "../plain"),
        (makefile("REGRESS = plain\nREGRESS_OPTS = --bogus"), "--bogus"),
        (makefile("$(error too old)"), "too old"),
    ],
)
def test_a_fault_in_the_makefile_is_refused(desk, files, words):
    desk.write(goldens("plain") | files)
    result = desk.test()
    assert (result.code, words in result.err) == (2, True), result.text


def test_a_makefile_never_reaches_the_users_server(project, monkeypatch):
    monkeypatch.setenv("PGHOST", "theirs")
    monkeypatch.setenv("PGSERVICE", "theirs")
    project.write(goldens("a") | makefile("REGRESS = a $(shell env >seen)"))
    assert order(project) == "a"
    assert "theirs" not in project.read("seen")


def test_with_no_make_it_says_so_unless_the_campaign_has_its_own_list(project, bindir, monkeypatch):
    project.write(goldens("a", "b") | makefile("REGRESS = b a"))
    monkeypatch.setenv("PATH", str(bindir))
    assert "needs GNU make" in refusal(plan, project)
    project.write({CAMPAIGN: "suite: .\ndbname: contrib_regression\nfiles: {b: strict, a: strict}"})
    assert (order(project), "needs GNU make" in warnings(project)) == ("b | a", True)


def test_with_no_pgxs_it_says_so(project, bindir, scratch_place):
    for program in ("postgres", "initdb"):
        os.symlink(bindir / program, scratch_place / program)
    project.write(goldens("a") | makefile("REGRESS = a"))
    assert "needs PGXS" in refusal(plan, project, flags=Options(bindir=scratch_place))


@pytest.mark.parametrize("on_dsn", [False, True])
def test_isolation_tests_run_afterwards_in_their_own_database(desk, dsn, on_dsn):
    sql = "SELECT current_database(), to_regclass('t'), (SELECT max(extname) FROM pg_extension)"
    desk.write(
        golden("t", "CREATE TABLE t ();") | {"specs/s.spec": f"session a\nstep q {{ {sql} }}\n"}
    )
    options = "REGRESS_OPTS = --load-extension=tcn\nISOLATION_OPTS = --load-extension=seg"
    desk.write(makefile(f"REGRESS = t\nISOLATION = s\n{options}"))
    result = desk.command("run", *(("--dsn", dsn) if on_dsn else ("--port", "0")))
    assert (result.code, ran(desk)) == (1, [("t", True), ("s", False)]), result.text
    row = (desk.latest / "results/s.out").read_text().splitlines()[-3]
    assert row.replace(" ", "") == "isolation_regression||seg"
