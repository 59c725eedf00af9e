"""Causes, groups and internal failures, on a server that is made to lack things."""

# ruff: noqa: E501

import pytest

from pgregress.judge.causes import Tracer
from pgregress.judge.groups import group_errors
from pgregress.kinds.judging import judge_test
from pgregress.kinds.script.differences import difference_between
from pgregress.kinds.script.kind import ScriptTest
from pgregress.model.plan import PlannedTest
from pgregress.model.transcript import Step

# The expected files are recorded with these, and the scripts then run without them.
FEATURES = b"""
CREATE DOMAIN fancy AS int;
CREATE FUNCTION shiny() RETURNS int LANGUAGE sql AS 'SELECT 1';
"""
RESET = b"DROP SCHEMA public CASCADE; CREATE SCHEMA public;"


@pytest.fixture
def trace(real_psql, transcribe):
    """Returns each difference's group or cause, and the vacuous lines of each script."""

    def trace(**scripts):
        real_psql(FEATURES)
        expected = {name: real_psql(sql.encode()) for name, sql in scripts.items()}
        real_psql(RESET)
        tracer, found, vacuous, files = Tracer(), {}, {}, []
        for name, sql in scripts.items():
            case = ScriptTest(PlannedTest(name, None), sql.encode(), [("t.out", expected[name])])
            file = judge_test(case, transcribe(case.sql)).file
            files.append((file, case.printouts(expected[name])))
            vacuous[name] = str(tracer.trace(*files[-1]))
        group_errors(files)
        for file, _ in files:
            for each in file.differences:
                cause = each.cause and f"{each.cause.file}:{each.cause.line}"
                found[f"{file.name}:{each.line}"] = cause or each.group
        return found, vacuous

    return trace


def test_an_aborted_transaction_and_what_it_had_created(trace):
    found, _ = trace(
        a="BEGIN;\nCREATE TABLE t ();\nSELECT shiny();\nSELECT 1;\nCOMMIT;\nTABLE t;\n"
    )
    assert found == {"a:3": "function shiny", "a:4": "a:3", "a:6": "a:3"}


@pytest.mark.parametrize(
    ("sql", "follower", "root"),
    [
        ("CREATE TABLE t ();\nBEGIN;\nINSERT INTO t SELECT;\nSELECT shiny();\nCOMMIT;\nTABLE t;", 6, 4),
        ("CREATE TABLE t (n int);\nWITH w AS (SELECT shiny()) INSERT INTO t TABLE w;\nTABLE t;", 3, 2),
        ("CREATE TABLE t (n int);\nINSERT INTO t SELECT shiny();\nSELECT 1 / count(*) FROM t;", 3, 2),
        ("/* first */ SET work_mem = 99; CREATE TABLE t (n fancy);\nTABLE t;", 2, 1),
        ("CREATE TYPE t AS (n fancy);\nSELECT NULL::t[];", 2, 1),
        ("SELECT shiny() AS n \\gset\nSELECT :n;", 2, 1),
        ("CREATE TABLE t ();\nALTER TABLE t ADD n fancy;\nSELECT n FROM t;", 3, 2),
        ("CREATE TABLE t (n int);\nALTER TABLE t ADD CHECK (n > shiny());\nINSERT INTO t VALUES (0);", 3, 2),
        ("CREATE TABLE t (n fancy);\nSELECT count(*) FROM pg_class WHERE relname = 't';", 2, 1),
        ("CREATE TABLE t (n int);\nINSERT INTO t SELECT shiny();\nSELECT * FROM (SELECT 1) s, ONLY public.t;", 3, 2),
        ("CREATE FUNCTION f(fancy) RETURNS int RETURN 1;\nSELECT f(1);", 2, 1),
        ("CREATE TABLE t (n int);\nINSERT INTO t SELECT shiny();\nDECLARE c CURSOR WITH HOLD FOR SELECT n FROM t;\nFETCH 9 FROM c; -- all", 4, 2),
        ("CREATE TABLE t (n int);\nINSERT INTO t SELECT shiny();\nPREPARE p AS SELECT n + $1 FROM t;\nEXECUTE p (1);", 4, 2),
        ("CREATE TABLE t (n int);\nCREATE UNIQUE INDEX ON t ((n::fancy));\nINSERT INTO t VALUES (1), (1);", 3, 2),
        ("CREATE TABLE t ();\nCREATE VIEW v AS TABLE t;\nCREATE TABLE u (n fancy);\nDROP TABLE t, u CASCADE;\nCREATE VIEW v AS SELECT;", 5, 4),
        ("CREATE TABLE t ();\nCREATE TABLE u (n fancy);\nDROP TABLE t, u;\nCREATE TABLE t ();\nCREATE TABLE u (n fancy);\nDROP TABLE t, u;\nCREATE TABLE t ();", 7, 6),
    ],
)  # fmt: skip
def test_a_follower_finds_its_root(trace, sql, follower, root):
    assert trace(a=sql + "\n")[0][f"a:{follower}"] == f"a:{root}"


FANCY = "(SELECT count(*) FROM pg_type WHERE typname = 'fancy')"  # It is 1, and then 0.


@pytest.mark.parametrize(
    ("failure", "unrelated"),
    [
        ("CREATE TABLE x (n fancy);", f"SELECT {FANCY} + 1 AS x;"),
        ("CREATE TABLE a (n fancy);", f"SELECT avg(a), extract(day FROM date '2000-01-01' + a) FROM CAST({FANCY} AS int) s (a) GROUP BY a;"),
        ("CREATE TABLE x (n fancy);", f"WITH x AS {FANCY} SELECT * FROM x;"),
        ("CREATE TABLE shiny (n fancy);", "SELECT shiny();"),
        (f"CREATE TABLE t AS {FANCY};\nALTER TABLE t ADD CHECK (shiny() > 0);", "TABLE t;"),
        ("CREATE TABLE t (n int);\nINSERT INTO t SELECT shiny();", f"INSERT INTO t SELECT 1 / (1 - {FANCY});"),
        ("CREATE TABLE t (n int);\nCREATE INDEX ON t ((n::fancy));", f"INSERT INTO t SELECT 1 / (1 - {FANCY});"),
        ("CREATE TABLE t (n int);\nINSERT INTO t SELECT shiny();\nCREATE VIEW v AS SELECT n::fancy FROM t;", "DROP TABLE t CASCADE;"),
    ],
)  # fmt: skip
def test_a_shared_word_or_table_is_not_enough_for_a_cause(trace, failure, unrelated):
    assert ":" not in trace(a=failure + "\n", b=unrelated + "\n")[0]["b:1"]


def test_a_temporary_table_does_not_hide_the_damage_to_a_lasting_one(trace):
    found, _ = trace(
        a="CREATE TABLE t (n fancy);\n", b="CREATE TEMP TABLE t (n fancy);\n", c="TABLE t;\n"
    )
    assert found["c:1"] == "a:1"


def test_a_drop_that_was_meant_for_a_temporary_table_takes_the_lasting_one(trace):
    found, _ = trace(
        a="CREATE TABLE t ();\nCREATE TEMP TABLE t (n fancy);\nDROP TABLE t;\n", b="TABLE t;\n"
    )
    assert found["b:1"] == "a:2"


def test_a_commit_that_rolled_back_proves_nothing(trace):
    assert trace(a="BEGIN;\nSELECT shiny();\nCOMMIT;\n")[1] == {"a": "3"}


def test_what_was_to_be_rolled_back_anyway_explains_nothing(trace):
    load = "CREATE TABLE t AS SELECT count(*) FROM pg_type WHERE typname = 'fancy';\n"
    found, _ = trace(a=load + "BEGIN;\nSELECT shiny();\nDELETE FROM t;\nROLLBACK;\nTABLE t;\n")
    assert found == {"a:3": "function shiny", "a:4": "a:3", "a:6": ""}


def test_an_object_that_was_not_created_is_missed_in_later_files(trace):
    found, vacuous = trace(
        a="CREATE TABLE t (n fancy);\nCREATE VIEW v AS TABLE t;\n",
        b="TABLE v;\nSELECT shiny();\nDROP VIEW v;\nSELECT 1;\n",
    )
    assert found == {
        "a:1": "type fancy",
        "a:2": "a:1",
        "b:1": "a:2",
        "b:2": "function shiny",
        "b:3": "a:2",
    }
    assert vacuous == {"a": "", "b": ""}


def test_a_failed_load_explains_wrong_rows_until_the_table_is_made_anew(trace):
    found, vacuous = trace(
        a="CREATE TABLE t (n int);\nINSERT INTO t VALUES (shiny());\n",
        b="CREATE TABLE u AS TABLE t;\nTABLE u;\nSELECT FROM t WHERE n > 5;\nDROP TABLE t;\n"
        "CREATE TABLE t AS SELECT count(*) FROM pg_type WHERE typname = 'fancy';\nTABLE t;\n",
    )
    assert found == {"a:2": "function shiny", "b:2": "a:2", "b:6": ""}
    assert vacuous["b"] == "3"


def test_copy_data_that_was_read_as_sql(trace):
    found, _ = trace(
        a="CREATE TABLE t (n fancy);\nCOPY t FROM stdin;\n1\n\\.\nSELECT 1;\nSELECT 2;\n"
    )
    assert found == {"a:1": "type fancy", "a:2": "a:1", "a:5": "a:2"}


def test_an_expected_absence_proves_nothing_of_what_was_never_there(trace):
    _, vacuous = trace(a="CREATE TABLE t (n fancy);\nDROP TABLE t;\nTABLE t;\nTABLE other;\n")
    assert vacuous == {"a": "3"}


@pytest.mark.parametrize(
    ("sql", "sqlstate", "error", "expected", "signature"),
    [
        ("", "XX000", "ERROR:  cache lookup failed for type 16400", "", "XX000 cache lookup failed for type N"),
        ("", "XX000", "ERROR:  odd", "ERROR:  odd\nHINT:  x\n", None),
        ("", "HY000", "ERROR:  x\nDETAIL:  java.lang.NullPointerException", "", "NullPointerException"),
        ("", "42001", "ERROR:  x\nDETAIL:  org.example.SqlSyntaxErrorException", "", None),
        ("SELECT 'KeyError'::int", "22P02", 'ERROR:  invalid input: "KeyError"', "", None),
        ("", "", "string index out of range", "", "string index out of range"),
        ("", "58000", "ERROR:  thread 'main' panicked at src/plan.rs", "", "panicked"),
        ("", "58000", "ERROR:  unknown vars: [a]", "", "unknown vars"),
    ],
)  # fmt: skip
def test_what_looks_internal(sql, sqlstate, error, expected, signature):
    text = f"{error}\n".encode()
    steps = [Step(1, 1, sqlstate=sqlstate, error=text)]
    difference = difference_between(sql.encode(), expected.encode(), text, steps, ["unknown vars"])
    assert (difference.verdict == "internal", difference.group or None) == (
        bool(signature),
        signature,
    )
