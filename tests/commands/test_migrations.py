"""Migrations, and the rest of an application team's loop: globs, `touches`, -x and --keep."""

import json
import shlex

import pytest

from pgregress.suite.migrations import migration_files
from pgregress.wire.dsn import parse_dsn
from tests.support.campaigns import CAMPAIGN, golden, goldens, opened, order, problems, silent
from tests.support.postgres import query

MIGRATIONS = {
    "migrations/1_tables.sql": "CREATE TABLE t (id serial);\nSET search_path = nowhere;\n",
    "migrations/2_seed.sql": "\ufeffINSERT INTO t DEFAULT VALUES;\r\n\\ir more/rows.inc\r\n",
    "migrations/more/rows.inc": "INSERT INTO t DEFAULT VALUES;\n",
    "migrations/10_last.sql": "DELETE FROM t WHERE id = 1;\n-- migrate:down\nDROP TABLE t;\n",
    "migrations/10_last.down.sql": "DROP TABLE t;\n",
}
SUM = "SELECT sum(id) AS n FROM t;"


@pytest.fixture
def app(desk, bindir):
    desk.write(MIGRATIONS | golden("sum", (SUM, 2)))
    desk.write({CAMPAIGN: "migrations: migrations/*.sql\nfiles: {'*': strict}\n"})
    desk.private = lambda *args: desk.command(*args, "--bindir", bindir)
    return desk


def test_three_commands_give_a_passing_first_test(desk, bindir):
    desk.write(MIGRATIONS)
    assert desk.command("init", "--migrations", "migrations").code == 0
    desk.write({"sql/when.sql": "SELECT timestamptz '2020-01-02 03:04Z', interval '1 hour';\n"})
    assert desk.command("run", "--bindir", bindir).code == 1
    assert desk.accept("--new").code == 0
    assert desk.command("gate", "--bindir", bindir).code == 0
    assert " public       | t\n" in desk.read("expected/tables.out")
    assert " 2020-01-02 03:04:00+00 | 01:00:00\n" in desk.read("expected/when.out")


def test_migrations_are_cached_until_a_file_that_they_read_changes(app):
    assert "Loaded 3 migrations" in app.private("run").out
    again = app.private("run")
    assert (again.code, "Restored 3 migrations from the cache" in again.out) == (0, True)
    for name in ("more/rows.inc", "3_new.sql"):
        app.write({f"migrations/{name}": "INSERT INTO t VALUES (3);\n"})
        assert app.private("run").code == 1
        assert not app.report()["migrations"]["cached"]


@pytest.mark.parametrize("flags", [(), ("--independent",)])
def test_the_first_error_stops_the_run_and_is_shown_once(app, flags):
    app.write(
        {"migrations/3_bad.sql": "SELECT 1;\n\nALTER TABLE absent\n  ADD a int;\nSELECT 1/0;"}
    )
    app.write(goldens("other"))
    app.write({CAMPAIGN: "migrations: migrations\nfiles: {'*': discovery}\n"})
    result = app.command("run", "--dsn", app.dsn, "--dbname", "migrating", *flags)
    assert (result.code, result.text.count("migrations/3_bad.sql:3")) == (1, 1)
    assert (result.text.count('"absent" does not exist'), "division" in result.text) == (1, False)
    assert [file["status"] for file in app.report()["files"]] == ["not-run"] * 2


def test_a_command_migrates_and_is_cached_by_its_inputs(app):
    command = 'cat steps/* | psql -Xq -v ON_ERROR_STOP=1 "$DATABASE_URL"'
    app.write({"steps/1": "CREATE TABLE t AS SELECT 2 AS id;"})
    for inputs, is_cached in (([], False), (["steps"], True)):
        campaign = {"migrations": {"command": command, "inputs": inputs}, "files": {"*": "strict"}}
        app.write({CAMPAIGN: json.dumps(campaign)})
        results = [app.private("run") for _ in range(2)]
        assert [each.code for each in results] == [0, 0]
        assert ("from the cache" in results[1].out) is is_cached
        assert ('has no "inputs"' in results[1].out) is not is_cached
    app.write({"steps/2": "SELECT 1 / 0;"})
    failed = app.private("run")
    assert (failed.code, failed.out.count("division by zero")) == (1, 1)


def test_a_pattern_that_matches_nothing_is_refused(app):
    app.write({CAMPAIGN: "migrations: [migrations, seeds/*.sql]\nfiles: {'*': strict}\n"})
    for command in (app.test(), app.command("check")):
        assert (command.code, "seeds/*.sql: no migration matches" in command.err) == (2, True)


@pytest.mark.parametrize(
    "names",
    [
        "1.sql 2_b.sql 10_a.sql 10_B.sql a.sql",
        "V1__a.sql V1.1__b.sql V1_2__c.sql V2__d.sql V10__e.sql R__views.sql",
        "9_a/up.sql 10_b/migration.sql",
    ],
)
def test_files_are_loaded_in_natural_order(project, names):
    project.write({f"[m]/{name}": "" for name in (*names.split(), "9_a/down.sql", "U1__a.sql")})
    folder = project.root / "[m]"
    assert [str(each.relative_to(folder)) for each in migration_files([folder])] == names.split()


def test_a_glob_stands_for_its_tests_and_the_closest_key_wins(project):
    project.write(goldens("a", "base", "billing/tax", "billing/vat", "z"))
    files = """files:
      z: strict
      '*': {requires: [base], wave: 1}
      'billing/*': discovery
      billing/vat: {wave: 2}
    """
    project.write({CAMPAIGN: files})
    entries = opened(project).campaign.entries
    assert {name: (each.mode, each.wave) for name, each in entries.items()} == {
        "z": ("strict", None),
        "a": ("strict", 1),
        "base": ("strict", 1),
        "billing/tax": ("discovery", None),
        "billing/vat": ("strict", 2),
    }
    assert (order(project), problems(project)) == ("z | base | a | billing/tax | billing/vat", [])
    project.write({CAMPAIGN: "files: {'*': {skip: [{lines: 1, reason: why}]}}"})
    assert "is a glob, so it cannot name lines" in problems(project)[0]


def test_admitting_one_test_of_a_glob_leaves_the_others(desk):
    desk.write(goldens("a", "b") | {CAMPAIGN: "files:\n  '*': {mode: discovery, tags: [x]}\n"})
    assert desk.command("admit", "a", "--dsn", desk.dsn, "--use-existing").code == 0
    entries = opened(desk).campaign.entries.values()
    assert [(e.name, e.mode, e.tags) for e in entries] == [
        ("a", "strict", ("x",)),
        ("b", "discovery", ("x",)),
    ]


def test_touches_fails_a_test_that_changes_what_it_does_not_name(app):
    app.write(silent("allowed", "ALTER TABLE t ADD note text UNIQUE;\nCREATE TEMP TABLE x ();\n"))
    app.write(silent("tidy", "CREATE TABLE u ();\nDROP TABLE u;\nINSERT INTO t VALUES (0);\n"))
    app.write(
        silent("strays", "CREATE TABLE v (id serial);\nALTER TABLE t ALTER id DROP DEFAULT;\n")
    )
    files = "{allowed: {touches: [public.t]}, '*': {touches: []}}"
    app.write({CAMPAIGN: f"migrations: migrations\nschedule: all\nfiles: {files}\n"})
    app.write({"all": "test: allowed tidy strays sum\n"})
    result = app.test()
    assert [file["name"] for file in app.report()["files"] if not file["passed"]] == ["strays"]
    first, second = app.file("strays")["failures"]
    assert "changed table column public.t.id" in first and "- integer not null default" in first
    assert second in result.out and "created table public.v," in second


@pytest.mark.parametrize("flags", [(), ("--independent", "-j1")])
def test_x_stops_at_the_first_failure(desk, flags):
    desk.write(goldens("a", "c", "d") | golden("b", ("SELECT 1 AS n;", 2)))
    result = desk.command("run", "-x", "--dsn", desk.dsn, "--dbname", "stopping", *flags)
    statuses = [file["status"] for file in desk.report()["files"]]
    assert (result.code, statuses) == (1, ["match", "differs", "not-run", "not-run"])
    assert result.out.endswith("1 file: b\n")


@pytest.mark.parametrize("independent", [(), ("--independent",)], ids=["shared", "independent"])
@pytest.mark.parametrize("is_private", [True, False], ids=["private", "on a DSN"])
def test_keep_leaves_the_database_until_the_next_run(app, bindir, is_private, independent):
    where = ("--bindir", bindir) if is_private else ("--dsn", app.dsn, "--dbname", "keeping")
    app.write(golden("fails", "INSERT INTO t VALUES (5);", (SUM, 0)))
    result = app.command("run", "-x", "--keep", "fails", *where, *independent)
    command = app.report()["kept"]["command"]
    assert (result.code, command in result.out) == (1, True)
    kept = parse_dsn(shlex.split(command)[1])
    assert query(kept, SUM) == [("7",)]
    assert app.command("run", "--keep", "sum", *where, *independent).code == 0
    assert app.report()["kept"] is None
    with pytest.raises(Exception, match=r"does not exist|No such file"):
        query(kept, SUM)


def test_a_schedule_keeps_the_default_campaign(desk):
    desk.write(golden("masked", ("SELECT 1 AS n;", "N")) | goldens("a", "left_out"))
    desk.write({CAMPAIGN: "masks: [{match: '^1$', as: N}]\nfiles: {'*': strict}\n"})
    desk.write({"order": "test: masked\ntest: a\n"})
    assert desk.test("--schedule", "order").code == 0
    assert [file["name"] for file in desk.report()["files"]] == ["masked", "a"]


def test_jobs_that_do_nothing_say_so(desk):
    desk.write(goldens("a", "b"))
    assert "-j 4 did nothing" in desk.test("-j4").out
