import pytest

from tests.support.faulty import WRONG_SQLSTATE, Replace, Rewrite, Rows, against_faults

SET_UP = """\
CREATE TABLE runners (name text, place int);
INSERT INTO runners VALUES ('ann', 1), ('bob', 2), ('cy', 2), ('di', 2), ('ed', 3);
"""
# A correct server that happens to store the rows the other way round.
BACKWARDS = Rewrite(
    rb"INTO runners VALUES (.*);", rb"INTO runners SELECT * FROM (VALUES \1) v ORDER BY 1 DESC"
)
REVERSES = Rows(rb"reversed", lambda rows: rows[::-1])


@pytest.fixture
def compare(project, server, dsn):
    return against_faults("compare", project, server, dsn)


def test_what_sql_leaves_open_is_no_disagreement(project, compare):
    queries = """\
SELECT name FROM runners;
SELECT * FROM runners ORDER BY place DESC;
SELECT name
FROM runners ORDER BY place;
SELECT name, place FROM runners ORDER BY 2 LIMIT 2;
SELECT name FROM runners ORDER BY -place NULLS FIRST OFFSET 1 LIMIT 1;
SELECT name FROM runners LIMIT 1;
PREPARE p AS SELECT name FROM runners;
EXECUTE p;
SELECT 1 / 0;
"""
    project.write({"sql/a.sql": SET_UP + queries})
    reworded = Replace(b"E", rb"Mdivision by zero", b"Mnothing to divide by")
    result = compare(faults=(BACKWARDS, reworded))
    assert result.code == 0, result.text
    file = project.file("a")
    assert (file["status"], file["matched"]) == ("match", 11)
    assert file["counts"] == {
        "errors worded otherwise": 1,
        "failed on both": 1,
        "results arranged otherwise": 7,
    }
    assert "nothing to divide by" in (project.latest / "results/a.out").read_text()


def test_what_sql_settles_is_a_disagreement(project, compare):
    queries = """\
SELECT * FROM runners reversed ORDER BY place;
SELECT name FROM runners reversed ORDER BY place;
SELECT name FROM runners reversed ORDER BY place LIMIT 2;
SELECT name FROM runners ORDER BY place LIMIT 1 OFFSET 0;
SELECT 'Right' FROM runners LIMIT 1;
SELECT 1 / 0;
SELECT name FROM runners WHERE place = 2;
SELECT NULL AS nothing;
"""
    project.write({"sql/a.sql": SET_UP + queries})
    faults = [Rewrite(rb"OFFSET 0", b"OFFSET 1"), Rewrite(rb"Right", b"Wrong")]
    faults.append(Rewrite(rb"NULL AS", b"'' AS"))
    assert compare(faults=[*faults, BACKWARDS, REVERSES, WRONG_SQLSTATE]).code == 1
    assert project.verdicts("a") == {
        **dict.fromkeys([3, 4, 5, 6, 7, 10], "wrong-result"),
        8: "other-error",
    }
    shown = project.run("show", "a:8").out
    assert "22012" in shown
    assert "22003" in shown


def test_sqllogictest_files_honour_their_sort_modes(project, compare):
    records = [f"statement ok\n{line.rstrip(';')}" for line in SET_UP.splitlines()]
    records += [
        "query T rowsort\nSELECT name FROM runners reversed\n----\nunread",
        "query T nosort\nSELECT name FROM runners reversed\n----",
        "query II valuesort\nSELECT 1, 2\n----",
        "query II rowsort\nSELECT 1, 2\n----",
        "statement error\nSELECT nothing",
    ]
    text = "\n\n".join(records)
    project.write({"logic/a.slt": text.replace("\n", "\r\n"), "b.test": records[0]})
    result = compare("logic/a.slt", "b.test", faults=[REVERSES, Rewrite(rb"1, 2", b"2, 1")])
    assert result.code == 1
    assert project.verdicts("logic/a") == {12: "order", 20: "wrong-result"}
    assert project.file("b")["status"] == "match"
    assert "ann" in project.run("show", "logic/a:8").out


def test_sqllogictest_records_agree_by_their_answers(project, compare):
    records = [
        "let n\nSELECT 7",
        "control substitution on\nconnection other\nquery I\nSELECT $n",
        "statement ok\nSELECT absent()",
        "query I\nSELECT 1::int2",
        "statement error\nSELECT 1 / 0",
    ]
    campaign = "files:\n  a: strict\n  driver: {command: 'false'}\n"
    project.write({"sql/a.slt": "\n\n".join(records), "schedules/default.yaml": campaign})
    result = compare(faults=[Rewrite(rb"int2", b"int8"), Rewrite(rb"1 / 0", b"1 / x")])
    assert (result.code, project.verdicts("a")) == (1, {12: "type", 15: "other-error"})
    assert project.file("a")["counts"] == {"failed on both": 1}
    assert "and not driver" in result.text


def test_the_campaign_applies_and_discovery_files_gate(project, compare):
    campaign = """\
files:
  fixture: discovery
  a:
    mode: discovery
    requires: [fixture]
    skip: [{lines: 1, reason: slow}]
    known: [{lines: 2, verdict: wrong-result, reason: later}]
"""
    sql = "SELECT pg_sleep(100);\nSELECT 'Right';\nSELECT 'Right' FROM runners;\n"
    project.write({"schedules/default.yaml": campaign, "sql/fixture.sql": SET_UP, "sql/a.sql": sql})
    assert compare(faults=[Rewrite(rb"Right", b"Wrong")]).code == 1
    gating = {each["line"]: each["gates"] for each in project.file("a")["differences"]}
    assert gating == {2: False, 3: True}


@pytest.mark.parametrize(
    ("sql", "cause"),
    [("-- nothing\n", "no statement to compare"), ("SELECT pg_sleep(60);\n", "the reference: ")],
)
def test_with_nothing_to_agree_with_there_is_no_pass(project, compare, sql, cause):
    project.write({"loose.sql": sql})
    result = compare("loose.sql", "--timeout", "200ms")
    assert result.code == 2
    assert cause in result.err


def test_the_references_dump_is_restored_on_the_target_and_its_rows_compared(project, dsn):
    project.write({"sql/a.sql": "CREATE TABLE t (f float8); INSERT INTO t VALUES (1 / 3.0), (2);"})
    words = "compare", "--verify", "dump", "--dbname", "dumped", "--reference", dsn, "--dsn"
    assert project.run(*words, dsn).code == 0
    assert project.run(*words, f"{dsn} options=-cextra_float_digits=-9").code == 1
    [difference] = project.file("verify-dump")["differences"]
    assert (difference["verdict"], project.file("a")["passed"]) == ("wrong-result", True)
    assert "FROM public.t" in difference["sql"] and "0.333333\n" in difference["actual"]


def test_a_spec_is_compared_by_permutation(project, compare):
    spec = """\
session a
step reworded { SELECT 1 / 0 }
step recoded { SELECT 'x'::int }
step unordered { SELECT n AS reversed FROM generate_series(1, 3) n }
step wrong { SELECT 41 }
permutation reworded unordered reworded
permutation reworded recoded
permutation unordered wrong
permutation wrong
"""
    campaign = "files:\n  t: {skip: [{lines: 9}]}\n"
    project.write({"specs/t.spec": spec, "schedules/default.yaml": campaign})
    assert compare().code == 0
    reworded = Replace(b"E", rb"Mdivision by zero", b"Mnothing to divide by")
    recoded, wrong = Replace(b"E", rb"C22P02", b"C22000"), Rewrite(rb"SELECT 41", b"SELECT 42")
    assert compare(faults=(reworded, recoded, wrong, REVERSES)).code == 1
    assert [(d["line"], d["verdict"], d["step"]) for d in project.file("t")["differences"]] == [
        (7, "other-error", "recoded"),
        (8, "wrong-result", "wrong"),
        (9, "not-run", ""),
    ]
