"""`--verify upgrade` and `--verify dump`."""

import pytest

from pgregress.model.options import Options
from tests.support.campaigns import CAMPAIGN, golden, goldens, order
from tests.support.postgres import VERSION, query

PG = ("--pg", VERSION)


def function(name, traits=""):
    return f"CREATE FUNCTION {name}(int) RETURNS int LANGUAGE sql {traits} AS 'SELECT 1';\n"


OLD = "".join(map(function, ["same", "strictness", "volatility", "granted", "remark", "member"]))
OLD += function("obsolete")
NEW = function("same") + function("strictness", "STRICT") + function("volatility", "IMMUTABLE")
NEW += (
    "".join(map(function, ["granted", "remark", "member"])) + "CREATE TABLE added (a int, b int);"
)
NEW += "REVOKE ALL ON FUNCTION granted FROM PUBLIC; COMMENT ON FUNCTION remark IS 'new';"
MENDED = """ALTER FUNCTION strictness STRICT; ALTER FUNCTION volatility IMMUTABLE;
REVOKE ALL ON FUNCTION granted FROM PUBLIC; COMMENT ON FUNCTION remark IS 'new';
DROP FUNCTION obsolete; CREATE TABLE added (a int, b int);"""


def extension(version, **scripts):
    files = {f"x/x--{name[1:].replace('_', '--')}.sql": text for name, text in scripts.items()}
    return files | {"x/x.control": f"default_version = '{version}'"}


def findings(project, name):
    return {each["case"]: each for each in project.file(name)["differences"]}


def test_an_update_must_give_what_a_fresh_install_does(desk):
    forgetful = "ALTER EXTENSION x DROP FUNCTION member;"
    desk.write(extension(3, v0="SELECT absent();", v0_1="", v1=OLD, v1_3=forgetful, v3=NEW))
    desk.write(extension(3, v2="CREATE TYPE e AS ENUM ();", v2_3="SELECT 1 / 0;"))
    result = desk.command("run", *PG, "--extension-dir", "x", "--verify", "upgrade")
    found = findings(desk, "verify-upgrade")
    changed = {case: (each["expected"], each["actual"]) for case, each in found.items()}
    for name, fresh_only in [
        ("strictness", "STRICT"),
        ("volatility", "IMMUTABLE"),
        ("remark", "comment: new"),
        ("member", "extension: x"),
    ]:
        fresh, updated = changed.pop(f"x: function public.{name}(integer)")
        assert (fresh_only in fresh, fresh_only in updated) == (True, False)
    assert [" =X/" in side for side in changed.pop("x: function public.granted(integer)")] == [0, 1]
    assert changed.pop("x: function public.obsolete(integer)")[0] == ""
    assert changed.pop("x: table public.added")[1] == ""
    assert "division by zero" in changed.pop("x: the update from 2")[1]
    assert (changed, result.code) == ({}, 1)
    assert "x 0 cannot be installed" in result.text and " - " in result.out
    desk.accept("--yes")
    assert not (desk.root / "expected").exists()
    assert "IMMUTABLE" in desk.command("show", "verify-upgrade").out

    desk.write(extension(3, v1_3=MENDED))
    known = "files: {verify-upgrade: {known: {case: '*from 2'}}}"
    desk.write({CAMPAIGN: f"pg: {VERSION}\nextension-dir: x\nverify: upgrade\n{known}"})
    assert desk.command("gate").code == 0
    assert desk.file("verify-upgrade")["matched"] > 8
    desk.write(extension(3, v1_3=""))
    under_pytest = desk.pytest("--pgregress")
    assert (under_pytest.code, "public.added" in under_pytest.out) == (1, True), under_pytest.text


def test_an_older_releases_install_script_may_be_in_a_folder_of_its_own(desk):
    desk.write(extension(3, v3=function("f", "STRICT"), v2_3="", v0_1="", v3_4=""))
    run = "run", *PG, "--verify", "upgrade", "--extension-dir", "x"
    result = desk.command(*run)
    assert "no older version has an install script" in result.text
    assert "x has no update path from 0, 1\n" in result.text
    desk.write({"old/x--2.sql": function("f"), "old/x--3.sql": function("f")})
    assert desk.command(*run, "--extension-dir", "old").code == 1
    assert set(findings(desk, "verify-upgrade")) == {"x: function public.f(integer)"}
    assert "x.control" in desk.command(*run[:-1], "old").err
    desk.write({"old/x--2--3.sql": ""})  # Neither of these may stand in for one that is missing.
    for name in ("x--2--3.sql", "x--3.sql"):
        (desk.root / "x" / name).unlink()
    assert "no installation script" in desk.command(*run, "--extension-dir", "old").out


def test_of_two_folders_with_one_extension_only_the_last_counts(desk):
    desk.write(extension(2, v1_2="") | golden("t", "CREATE EXTENSION x;"))
    desk.write({"y/x.control": "default_version = '1'", "y/x--1.sql": ""})
    result = desk.command("run", *PG, *(f"--extension-dir={name}" for name in "xyx"))
    assert (result.code, "no installation script" in result.out) == (1, True), result.text
    assert f"{desk.root}/y" not in result.out


def test_an_update_must_give_the_same_options_to_types_and_aggregates(desk):
    script = """CREATE TYPE span AS RANGE (subtype = text {});
    CREATE AGGREGATE total(int) (sfunc = int4pl, stype = int,
        msfunc = int4pl, minvfunc = int4mi, mstype = int {});"""
    new = script.format(", subtype_opclass = text_pattern_ops", ", msspace = 8")
    desk.write(extension(2, v1=script.format("", ""), v1_2="", v2=new))
    desk.command("run", *PG, "--extension-dir", "x", "--verify", "upgrade", "--verify", "dump")
    changed = {"x: type public.span", "x: aggregate public.total(integer)"}
    assert set(findings(desk, "verify-upgrade")) == changed
    assert "nothing in their database" in str(desk.report()["warnings"])


def test_a_dump_must_bring_back_the_schema_and_the_rows(desk):
    script = "CREATE TABLE lost (n int); CREATE TABLE kept (n serial); CREATE SEQUENCE turn;"
    script += "SELECT pg_extension_config_dump('kept', '');"
    script += "SELECT pg_extension_config_dump('kept_n_seq', '');"
    desk.write(extension(1, v1=script + function("f")))
    statements = [
        "CREATE EXTENSION x; INSERT INTO lost VALUES (7); INSERT INTO kept DEFAULT VALUES;",
        "DO 'BEGIN PERFORM nextval(''turn''); END'; ALTER FUNCTION f STRICT;",
        "CREATE TABLE own (v varchar CHECK (v IN ('a', 'b')),",
        "  f float8 CHECK (f BETWEEN 0 AND 1 AND f > 0));",
        "INSERT INTO own VALUES ('a', 0.1), (NULL, NULL);",
        "CREATE TABLE child (c int) INHERITS (own); ALTER TABLE own ADD late int DEFAULT 1;",
        "INSERT INTO child (c) VALUES (2);",
        "CREATE FUNCTION unqualified() RETURNS bool LANGUAGE sql AS 'SELECT f(1) = 1';",
        "CREATE TABLE checked (n int CHECK (unqualified())); INSERT INTO checked VALUES (1);",
    ]
    desk.write(golden("t", *statements))
    result = desk.command("run", *PG, "--extension-dir", "x", "--verify", "dump")
    found = findings(desk, "verify-dump")
    assert (result.code, desk.file("t")["passed"]) == (1, True), result.text
    assert set(found) == {
        "contents of table public.lost",
        "contents of sequence public.turn",
        "function public.f(integer)",
        "restoring COPY public.checked (n) FROM stdin",
        "contents of table public.checked",
    }
    assert (
        "pg_extension_config_dump('public.lost'"
        in found["contents of table public.lost"]["message"]
    )


def test_both_run_on_a_server_of_the_users_and_leave_nothing(desk, dsn, server):
    desk.write(golden("t", "CREATE EXTENSION tsm_system_rows; CREATE EXTENSION moddatetime;"))
    desk.write(golden("u", "CREATE EXTENSION pg_prewarm; CREATE TABLE t AS SELECT 1 AS n;"))
    flags = "--dsn", dsn, "--dbname", "verified", "--verify", "dump", "--verify", "upgrade"
    result = desk.command("run", *flags)
    assert result.code == 0, result.text
    assert "checked the update from 1.1" in " ".join(desk.file("verify-upgrade")["notes"])
    assert "no update of moddatetime was checked" in result.text
    assert "contents of table public.t" in desk.file("verify-dump")["passed_cases"]
    assert query(server.conninfo, "SELECT FROM pg_database WHERE datname ~ 'verif'") == []


def test_with_no_extension_there_is_nothing_to_pass(desk):
    desk.write(goldens("t"))
    result = desk.test("--verify", "upgrade")
    assert (result.code, "no extension" in result.err) == (2, True)


@pytest.mark.parametrize(
    ("tests", "planned"),
    [((), "a | b | verify-dump"), (("a",), "a"), (("verify-dump",), "a | b | verify-dump")],
)
def test_a_dump_is_checked_after_all_tests(project, tests, planned):
    files = "files: {verify-dump: {timeout: 5m}, '*': strict}"
    project.write(goldens("a", "b") | {CAMPAIGN: f"verify: [dump]\n{files}"})
    assert order(project, *tests) == planned


def test_the_flag_checks_the_named_tests_and_a_shard_checks_all(project):
    project.write(goldens("a", "b"))
    flags = Options(verify=("dump",))
    assert order(project, "b", flags=flags) == "b | verify-dump"
    assert order(project, flags=flags, shard=(1, 2)) == "a | b | verify-dump"
