"""`pgregress run` from the outside: verdicts, exit codes and the run folder."""

import json
import subprocess
from xml.etree import ElementTree

import pytest

from tests.support.postgres import query
from tests.support.project import ONE, ONE_OUT, ONE_SQL


@pytest.fixture
def run(project, dsn):
    return lambda *args, **keys: project.run("run", "--dsn", dsn, *args, **keys)


@pytest.fixture
def record(project, real_psql):
    """Adds a test whose expected file the real psql wrote, perhaps from other SQL's output."""

    def record(name, sql, change=lambda text: text):
        sql = sql if isinstance(sql, bytes) else sql.encode()
        project.write({f"sql/{name}.sql": sql, f"expected/{name}.out": change(real_psql(sql))})

    return record


def campaign(text):
    return {"schedules/default.yaml": text}


def test_line_ends_and_byte_order_marks_are_not_differences(project, run, record):
    def crlf(text):
        return text.replace("\n", "\r\n")

    sql, out = f"-- a\n\n{ONE_SQL}", f"-- a\n{ONE_OUT}"
    for name, texts in {
        "sql": (crlf(sql), out),
        "out": (sql, crlf(out)),
        "both": (crlf(sql), crlf(out)),
        "marks": (f"\ufeff{sql}", f"\ufeff{crlf(out)}"),
        "mixed": (sql.replace("\n", "\r\n", 1), out),
    }.items():
        project.write({f"sql/{name}.sql": texts[0], f"expected/{name}.out": texts[1]})
    record("lone", b"SELECT length('a\rb');\n")
    record("recorded", b"SELECT length('a\r\nb');\r\n\r\n")
    result = run()
    assert (result.code, len(project.report()["files"])) == (0, 7), result.text


def test_a_statement_past_its_deadline_is_cancelled_and_the_next_one_runs(project, run, server):
    slept = "SELECT pg_sleep(60);\n pg_sleep \n----------\n \n(1 row)\n\n"
    project.write(
        {"sql/t.sql": f"SELECT pg_sleep(60);\n{ONE_SQL}", "expected/t.out": slept + ONE_OUT}
    )
    assert run("--timeout", "300ms").code == 1
    assert (project.verdicts("t"), project.file("t")["matched"]) == ({1: "timeout"}, 1)
    assert not query(server.conninfo, "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'")


def test_a_test_with_no_expected_file_is_new_and_the_rest_still_run(project, run):
    project.write({"sql/a.sql": ONE_SQL, **ONE})
    result = run()
    assert [file["status"] for file in project.report()["files"]] == ["new", "match"]
    assert result.code == 1
    assert "pgregress accept" in result.out
    assert (project.latest / "results/a.out").read_text() == ONE_OUT


def test_a_trimmed_header_fails_as_whitespace_with_the_space_shown(project, run):
    project.write({**ONE, "expected/one.out": ONE_OUT.replace(" n \n", " n\n")})
    result = run()
    assert (result.code, project.verdicts("one")) == (1, {1: "whitespace"})
    assert " n·" in result.out


def test_rows_in_another_order_pass_only_where_that_is_tolerated(project, run, record):
    sql = "CREATE TEMP TABLE t (n int);\nINSERT INTO t VALUES (1), (2);\n"
    sql += "UPDATE t SET n = 1 WHERE n = 1;\nSELECT n FROM t;\n"
    record("t", sql, lambda text: text.replace(b" 2\n 1\n", b" 1\n 2\n"))
    assert (run().code, project.verdicts("t")) == (1, {4: "order"})
    project.write(campaign("tolerate: [order]\nfiles: {t: strict}"))
    result = run()
    assert (result.code, project.file("t")["status"]) == (0, "differs")
    assert "1 tolerated" in result.out


def test_a_mask_covers_a_value_that_widens_its_column(project, run):
    sql = "SELECT reltoastrelid::regclass AS t, 1 AS n FROM pg_class WHERE relname = 't';\n"
    table = "     t      | n \n------------+---\n pg_toast_9 | {}\n(1 row)\n\n"
    create = "CREATE TABLE t (v text);\nSET search_path = pg_toast;\n"
    project.write({"sql/t.sql": create + sql, "expected/t.out": create + sql + table.format(1)})
    project.write(campaign("masks: [{match: 'pg_toast_\\d+', as: pg_toast_N}]\nfiles: {t: strict}"))
    result = run()
    assert (result.code, project.file("t")["masked"]) == (0, 1)
    assert "1 needed a mask" in result.out
    assert "pg_toast_N" not in (project.latest / "results/t.out").read_text()
    project.write({"expected/t.out": create + sql + table.format(2)})
    assert (run().code, project.verdicts("t")) == (1, {3: "wrong-result"})


def test_bytes_of_another_encoding_pass_through_and_reports_stay_valid(project, run, record):
    sql = b"SET client_encoding = LATIN1;\nSELECT 'caf\xe9' AS \"\xe9\";\n"
    record("same", sql)
    record("other", sql, lambda text: text.replace(b" caf\xe9", b" caf\xe8"))
    assert run().code == 1
    assert (project.verdicts("same"), project.verdicts("other")) == ({}, {2: "wrong-result"})
    assert json.loads((project.latest / "report.json").read_text("utf-8"))
    assert "other" in (project.latest / "summary.md").read_text("utf-8")
    assert ElementTree.parse(project.latest / "junit.xml").find(".//failure") is not None


def test_regression_diffs_is_a_patch_from_expected_to_result(project, run, record):
    sql = "".join(f"SELECT {number} AS n;\n" for number in range(12)) + "\\echo -n end\n"
    record("t", sql, lambda text: text.replace(b" 3\n", b"").replace(b" 4\n", b" x\n y\n") + b"!")
    assert run().code == 1
    patch = ["patch", "--fuzz=0", "expected/t.out", project.latest / "regression.diffs"]
    subprocess.run(patch, cwd=project.root, check=True, capture_output=True)
    assert project.read("expected/t.out") == (project.latest / "results/t.out").read_text()


def test_a_group_runs_at_the_same_time_unless_jobs_forbid(project, run):
    def meets(me, other):
        return (
            f"DO $$ BEGIN PERFORM pg_advisory_lock({me}); PERFORM nextval('arrived'); "
            "WHILE (SELECT last_value FROM arrived) < 2 LOOP PERFORM pg_sleep(0.01); END LOOP; "
            f"END $$; -- waits for {other}\n"
        )

    scripts = {"start": "CREATE SEQUENCE arrived;\n", "a": meets(1, "b"), "b": meets(2, "a")}
    for name, sql in scripts.items():
        project.write({f"sql/{name}.sql": sql, f"expected/{name}.out": sql})
    project.write({"schedule": "test: start\ntest: a b\n"})
    assert run("--schedule", "schedule").code == 0
    assert run("--schedule", "schedule", "-j1", "--timeout", "300ms").code == 1
    assert project.verdicts("a") == {1: "timeout"}


def test_a_command_that_cannot_be_done_is_a_harness_error_and_the_script_goes_on(project, run):
    project.write({"sql/t.sql": f"\\help\n{ONE_SQL}", "expected/t.out": f"\\help\n{ONE_OUT}"})
    result = run()
    assert (result.code, project.verdicts("t")) == (2, {1: "not-run"})
    assert "sql/t.sql:1" in result.text
    assert "\\help" in project.report()["problems"][0]["cause"]


def test_a_script_that_psql_would_end_with_an_error_fails_though_its_output_matches(
    project, run, record
):
    record("t", "\\set ON_ERROR_STOP on\nSELECT 1 / 0;\n")
    assert (run().code, project.file("t")["status"]) == (1, "differs")


def test_a_test_that_skips_itself_says_so(project, run, record):
    sql = "SELECT true AS skip \\gset\n\\if :skip\n\\quit\n\\endif\n" + ONE_SQL
    record("t", sql)
    project.write({"expected/t_1.out": project.read("expected/t.out")})
    project.write({"expected/t.out": sql.removesuffix(ONE_SQL) + ONE_OUT})
    result = run()
    assert (result.code, project.file("t")["skipped_itself"]) == (0, True)
    assert project.file("t")["expected_file"] == "expected/t_1.out"


def test_skipped_lines_are_not_sent_and_known_ones_must_go_on_differing(project, run, record):
    sql = (
        "-- first\nSELECT pg_terminate_backend(-1) IS NULL;\n-- second\nSELECT 1 AS n;\nSELECT 2;\n"
    )
    record("t", sql, lambda text: text.replace(b" 1\n", b" 9\n"))
    entry = "files: {t: {mode: strict, skip: [{lines: 2-3, reason: x}], known: [%s]}}"
    project.write(campaign(entry % "{lines: 4, verdict: wrong-result, reason: x}"))
    assert run().code == 0
    assert [each["excuse"] for each in project.file("t")["differences"]] == ["skip", "known"]
    assert "terminate" not in (project.latest / "results/t.out").read_text()
    project.write(campaign(entry % "{lines: 4, verdict: header, reason: x}"))
    assert run().code == 1
    known = "{lines: 4, verdict: wrong-result, reason: x}, {lines: 5, verdict: header, reason: x}"
    project.write(campaign(entry % known))
    assert run().code == 1
    assert "now match" in project.file("t")["failures"][0]


def test_failed_narrows_a_run_and_is_an_error_when_nothing_failed(project, run):
    project.write({**ONE, "sql/two.sql": ONE_SQL, "expected/two.out": ONE_SQL})
    assert run().code == 1
    project.write({"expected/two.out": ONE_OUT})
    assert run("--failed").code == 0
    assert [file["name"] for file in project.report()["files"]] == ["two"]
    assert run("--failed").code == 2


def test_a_real_psql_gives_the_same_verdicts_and_cleans_up(project, run, record, bindir, server):
    sql = "SELECT 1 AS n;\nSELECT nothing;\nCOPY nowhere FROM stdin;\nSELECT 2 AS n;\n"
    record("t", sql, lambda text: text.replace(b" 2\n", b" 3\n").replace(b'"nothing"', b"x"))
    role = "CREATE ROLE made_through_psql;\n"
    project.write({"sql/role.sql": role, "expected/role.out": role})
    assert run().code == 1
    verdicts = project.verdicts("t")
    assert run("--client", "psql", "--psql", bindir / "psql").code == 1
    assert project.verdicts("t") == verdicts == {2: "other-error", 4: "wrong-result"}
    assert (project.report()["endpoint"]["client"], project.verdicts("role")) == ("psql", {})
    assert not query(server.conninfo, "SELECT 1 FROM pg_roles WHERE rolname = 'made_through_psql'")


def test_a_cached_prerequisite_is_restored_until_what_it_reads_changes(project, bindir):
    load = "CREATE TABLE t (n int);\n\\copy t FROM 'data/t.txt'\n"
    read = "SELECT n FROM t;\n"
    project.write({"sql/load.sql": load, "expected/load.out": load, "data/t.txt": "7\n"})
    project.write({"sql/read.sql": read, "expected/read.out": ONE_OUT.replace(ONE_SQL, read)})
    files = "files:\n  load: {mode: strict, cache: true}\n  read: {mode: strict, requires: [load]}"
    project.write(campaign(files))

    def outcome(*names):
        code = project.run("run", "--bindir", bindir, *names).code
        return code, "restored from the cache" in project.file("load")["notes"]

    assert [outcome("read"), outcome("read"), outcome()] == [(0, False), (0, True), (0, False)]
    project.write({"data/t.txt": "8\n"})
    assert outcome("read") == (1, False)


def test_an_expected_file_that_cannot_be_read_does_not_make_its_test_new(project, run):
    project.write({"sql/one.sql": ONE_SQL, "expected/one.out/stray": ""})
    result = run()
    assert (result.code, "one.out" in result.text) == (2, True)
