"""A tolerance, a mask or a `known` entry excuses what it names, and nothing more."""

import pytest

from tests.support.campaigns import CAMPAIGN, golden, silent
from tests.support.postgres import query
from tests.support.reviewing import wrong

CLIENTS = ["builtin", "psql"]
FORMATS = [
    "",
    "\\t on",
    "\\x on",
    "\\a",
    "\\pset border 0",
    "\\pset border 2",
    "\\pset linestyle unicode",
    "\\pset format csv",
]


@pytest.fixture
def changed(desk, conninfo, bindir):
    """Records a script with one value of :v, runs it with another, and returns the exit code."""

    def run(sql, was, now, keys, client="builtin"):
        flags = ["--psql", bindir / "psql"] if client == "psql" else []
        desk.write(
            {"sql/t.sql": f"\\getenv v V\n{sql}\n", CAMPAIGN: f"{keys}\nfiles: {{t: strict}}"}
        )
        assert desk.test("--env", f"V={was}", *flags).code == 1
        desk.write({"expected/t.out": (desk.latest / "results/t.out").read_bytes()})
        return desk.test("--env", f"V={now}", *flags).code

    return run


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize("column", ["plan", '"QUERY PLAN"'])
def test_rows_that_look_like_a_plan_are_no_plan(desk, changed, client, column):
    sql = f"SELECT unnest(ARRAY['Group', :'v']) AS {column};"
    assert changed(sql, "Family", "Single", "tolerate: [plan]", client) == 1
    assert desk.verdicts("t") == {2: "wrong-result"}


def test_a_plan_from_an_included_file_is_a_plan(desk, changed):
    desk.write({"part.sql": "EXPLAIN (COSTS OFF) SELECT :v;\n"})
    assert changed("\\i part.sql", "1", "1 LIMIT 1", "tolerate: [plan]") == 0
    assert desk.verdicts("t") == {2: "plan"}


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize(
    "sql",
    [
        "\\echo :v",
        '\\! echo "$V"',
        "\\t on \\a\nSELECT :'v' WHERE :'v' <> '';",
        "\\pset format csv \\t on\nSELECT :'v' WHERE :'v' <> '';",
        "COPY (SELECT :'v' WHERE :'v' <> '') TO STDOUT;",
    ],
)
@pytest.mark.parametrize(
    ("was", "now"),
    [
        ("WARNING:  balance 10", "WARNING:  balance 99"),
        ("WARNING:  balance 10", ""),
        ("", "NOTICE:  balance 10"),
        ("ERROR:  x at character 1", "ERROR:  x at character 2"),
    ],
)
def test_only_what_the_server_sent_as_a_message_is_one(changed, client, sql, was, now):
    assert changed(sql, was, now, "tolerate: [notice, position, error-detail]", client) == 1


@pytest.mark.parametrize("setting", FORMATS)
def test_a_real_notice_is_tolerated_in_any_format(desk, changed, conninfo, setting):
    body = "BEGIN RAISE NOTICE '%', $1; RETURN 1; END"
    query(conninfo, f"CREATE FUNCTION say(text) RETURNS int LANGUAGE plpgsql AS $${body}$$")
    assert changed(f"{setting}\nSELECT say(:'v');", "a", "b", "tolerate: [notice]") == 0
    assert desk.verdicts("t") == {3: "notice"}


MASK = "masks: [{match: 'job \\d+', as: job N}]"
JOBS = (
    "SELECT split_part(:'v', '/', 1) AS job, split_part(:'v', '/', 2) AS other, 1 AS n"
    " UNION ALL SELECT 'job 5', 'x', 22;"
)


@pytest.mark.parametrize("setting", FORMATS)
@pytest.mark.parametrize(
    ("was", "now"),
    [
        ("job 1/a-b c", "job 1/a---b    c"),
        ("job 1/a + b", "job 1/a   + b"),
        ("job 1/a | b", "job 1/a   | b"),
        ("job 1/abcdef", "job 1/  abcdef"),
        ("job 1/abcdef", "job 1/abcdef  "),
        ("job 1 a-b c/x", "job 1 a--b  c/x"),
        ("job 1/x", "  job 1/x"),
    ],
)
def test_a_mask_changes_nothing_outside_what_it_matches(changed, setting, was, now):
    assert changed(f"{setting}\n{JOBS}", was, now, MASK) == 1


@pytest.mark.parametrize("setting", FORMATS)
def test_a_masked_value_may_change_its_length(desk, changed, setting):
    assert changed(f"{setting}\n{JOBS}", "job 1/a--b  c", "job 12345/a--b  c", MASK) == 0
    (desk.root / "expected/t.out").unlink()
    desk.test("--env", "V=job 77/a--b  c")
    assert desk.accept("--new").code == 0
    assert desk.test("--env", "V=job 1/a--b  c").code == 0
    assert desk.test("--env", "V=job 1/a-b c").code == 1


def test_a_masked_value_before_an_errors_caret_may_change_its_length(changed):
    assert changed("SELECT :'v', absent;", "job 1", "job 12345", MASK) == 0


def test_a_known_range_that_holds_a_match_fails_until_admit_narrows_it(desk):
    known = "files: {t: {known: [{lines: 1-3, verdict: wrong-result, reason: why}]}}\n"
    desk.write(golden("t", wrong(1), 2, 3, 4) | {CAMPAIGN: known})
    on_dsn = ["--dsn", desk.dsn, "--use-existing"]
    assert desk.command("rebase").code == 0
    result = desk.command("gate", *on_dsn)
    assert (result.code, "lines 2-3" in result.out) == (1, True)
    assert desk.command("admit", "t", *on_dsn).code == 0
    assert "lines: 1," in desk.read(CAMPAIGN)
    assert desk.command("gate", *on_dsn).code == 0
    desk.write(golden("t", wrong(1), wrong(2), wrong(3), 4))
    assert desk.command("gate", *on_dsn).code == 1


def test_verdict_any_ignores_its_lines_whatever_they_do(desk):
    known = "files: {t: {known: [{lines: 1-2, verdict: any, reason: varies}]}}\n"
    desk.write(golden("t", 1, 2, 3) | {CAMPAIGN: known})
    assert desk.test().code == 0
    assert desk.command("admit", "t", "--dsn", desk.dsn, "--use-existing").code == 0
    assert desk.read(CAMPAIGN) == known
    desk.write(golden("t", wrong(1), "SELECT 2 AS n;", 3))
    assert desk.test().code == 0
    desk.write(golden("t", 1, 2, wrong(3)))
    assert desk.test().code == 1


@pytest.fixture
def compared(project, dsn):
    """The exit code of `compare`, where `my.side` is "target" on the target alone."""

    def run(name, content):
        project.write({name: content})
        target = f"{dsn} options='-c my.side=target'"
        result = project.run("compare", name, "--dsn", target, "--reference", dsn)
        assert result.code != 2, result.text
        return result

    return run


def by_side(target, reference):
    return (
        f"CASE WHEN current_setting('my.side', true) = 'target' THEN {target} ELSE {reference} END"
    )


@pytest.mark.parametrize(
    "values", [("'   abc'", "'abc'"), ("'abc '", "'abc'"), ("NULL", "'[NULL]'"), ("'a\t'", "'a  '")]
)
@pytest.mark.parametrize("mode", ["nosort", "rowsort", "valuesort", None])
def test_compare_takes_values_as_the_server_sent_them(compared, values, mode):
    sql = f"SELECT {by_side(*values)} AS a_wide_column_name, 1 AS n"
    file = ("t.slt", f"query TI {mode}\n{sql}\n") if mode else ("t.sql", f"{sql};\n")
    assert compared(*file).code == 1


def test_compare_runs_a_script_as_run_does(project, compared):
    script = "\\copy (SELECT 1) TO results/x.txt\nCREATE TABLE t (n int);\n"
    compared("t.sql", script + "\\copy t FROM results/x.txt\nTABLE t;\n")
    assert "(1 row)" in (project.latest / "results/t.out").read_text()


def test_compare_drops_a_comment_line_inside_a_record(project, compared):
    compared("t.slt", "query I\nSELECT 1\n# a comment\n  + 2 AS n\n----\n3\n")
    assert "ERROR" not in (project.latest / "results/t.out").read_text()


def test_compare_counts_what_agrees_only_by_failing_on_both(project, compared):
    result = compared("t.sql", "SELECT 1;\nSELECT absent();\nSELEC 1;\n")
    assert project.file("t")["counts"] == {"failed on both": 2}
    assert "2 failed on both" in result.out


@pytest.mark.parametrize("client", CLIENTS)
def test_an_admitted_file_that_starts_to_quit_in_silence_fails(desk, bindir, client):
    sql = "\\getenv leave LEAVE\n\\set ECHO none\n\\if :leave\n\\quit\n\\endif\n"
    sql += "CREATE TEMP TABLE t ();\n"
    desk.write(silent("t", sql[: sql.index("\\if")]) | {"sql/t.sql": sql})
    desk.write({CAMPAIGN: "files: {t: discovery}\n"})
    flags = ["--dsn", desk.dsn, "--use-existing"] + ["--psql", bindir / "psql"] * (client == "psql")
    assert desk.command("admit", "t", *flags, "--env", "LEAVE=false").code == 0
    assert desk.command("gate", *flags, "--env", "LEAVE=false").code == 0
    assert desk.command("gate", *flags, "--env", "LEAVE=true").code == 1


@pytest.mark.parametrize("ending", ["CREATE TABEL t ();", "\\c absent"])
def test_dependants_of_a_prerequisite_that_stopped_early_do_not_run(desk, ending):
    campaign = "files: {schema: strict, a: {requires: [schema]}, b: {requires: [a]}, c: strict}\n"
    schema = "\\set ECHO none\n\\set ON_ERROR_STOP on\n\\i schema.sql\n"
    desk.write(silent("schema", "\\set ECHO none\n") | golden("a", ("TABLE t;", 1)))
    desk.write({"sql/schema.sql": schema, "schema.sql": ending, CAMPAIGN: campaign})
    desk.write({"sql/b.sql": "TABLE t;\n"} | golden("c", 1))
    result = desk.test()
    assert (result.code, result.text.count("stopped early")) == (1, 1)
    assert [desk.file(name)["status"] for name in "abc"] == ["not-run", "not-run", "match"]
    before = desk.snapshot()
    assert desk.accept("--yes", "--errors").code == desk.accept("a:1").code == 2
    assert desk.snapshot() == before


def test_what_follows_a_prerequisites_new_error_is_held_back(desk):
    campaign = "files: {schema: strict, a: {requires: [schema]}}\n"
    exists = "SELECT count(to_regclass('t')) AS n;"
    desk.write(silent("schema", "\\set ECHO none\n") | golden("a", (exists, 1)))
    desk.tested({"sql/schema.sql": "\\set ECHO none\nCREATE TABEL t ();\n", CAMPAIGN: campaign})
    before = desk.snapshot()
    assert desk.accept("--yes").code == 1
    assert desk.snapshot() == before
