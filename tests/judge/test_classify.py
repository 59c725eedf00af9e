"""Each verdict, on text that a real psql printed, and the look-alikes that must not get it."""

# ruff: noqa: E501

import pytest

from pgregress.judge.classify import Observed, classify, trimmed
from pgregress.model.transcript import PrintedResult
from tests.support.golden import verdicts

PAIRS = "SELECT * FROM (VALUES {}) t(a, b)"
NOISY = "CREATE FUNCTION pg_temp.f(t text) RETURNS text LANGUAGE plpgsql AS $$ BEGIN RAISE NOTICE '%', {}; RETURN {}; END $$;"
RAISE = "DO $$ BEGIN RAISE {}; END $$;"
ROWS = PAIRS.format("(1, 'x'), (1, 'y'), (2, 'z')") + ";"
TIES_SWAPPED = PAIRS.format("(1, 'y'), (1, 'x'), (2, 'z')") + ";"
KEYS_SWAPPED = PAIRS.format("(2, 'z'), (1, 'x'), (1, 'y')") + ";"


def noisy(notice, value, prefix=""):
    return f"{NOISY.format(notice, value)}\n{prefix}SELECT pg_temp.f('');"


# The statement that is judged, what printed the expected output, what printed the actual.
CASES = {
    "other value": ("SELECT 1;", "SELECT 1 a;", "SELECT 2 a;", "wrong-result"),
    "other type": ("SELECT 1;", "SELECT 1 abc;", "SELECT '1' abc;", "wrong-result"),
    "other name": ("SELECT 1;", "SELECT 1 a, 'x' b;", "SELECT 1 longer, 'x' wider;", "header"),
    "other name and value": ("SELECT 1;", "SELECT 1 a;", "SELECT 2 longer;", "wrong-result"),
    "other name, leading space": ("SELECT 1;", "SELECT 'a' abc;", "SELECT ' a' abd;", "wrong-result"),
    "other name, wider value": ("SELECT 1;", "SELECT 'ab' a, 1;", "SELECT 'ab ' b, 1;", "wrong-result"),
    "other name, bars and wide characters": (
        "SELECT 1;", "SELECT '日|本' a, 'x | y' b;", "SELECT '日|本' longer_name, 'x | y' b;", "header",
    ),
    "other name, several lines": (
        "SELECT 1;", r"SELECT E'a\nb' a, E'c\nd' b;", r"SELECT E'a\nb' aaa, E'c\nd' bbb;", "header",
    ),
    "extra column": ("SELECT 1;", "SELECT 1 a;", "SELECT 1 a, 2 b;", "wrong-result"),
    "no order asked": ("SELECT a, b FROM t;", ROWS, KEYS_SWAPPED, "order"),
    "inner order only": ("SELECT * FROM (SELECT * FROM t ORDER BY a) s;", ROWS, KEYS_SWAPPED, "order"),
    "window order only": ("SELECT rank() OVER (ORDER BY a), b FROM t;", ROWS, KEYS_SWAPPED, "order"),
    "order in a string": ("SELECT a, 'order by a' FROM t;", ROWS, KEYS_SWAPPED, "order"),
    "order broken": ("SELECT a, b FROM t ORDER BY a;", ROWS, KEYS_SWAPPED, "wrong-result"),
    "order in parentheses": ("(SELECT a, b FROM t ORDER BY a) LIMIT 9;", ROWS, KEYS_SWAPPED, "wrong-result"),
    "order after WITH": ("WITH w AS (TABLE t) (TABLE w ORDER BY a);", ROWS, KEYS_SWAPPED, "wrong-result"),
    "ties by name": ("SELECT a, b FROM t ORDER BY a DESC NULLS LAST;", ROWS, TIES_SWAPPED, "order"),
    "ties by position": ("SELECT * FROM t ORDER BY 1 LIMIT 5;", ROWS, TIES_SWAPPED, "order"),
    "ties by expression": ("SELECT t.x + 1 AS a, b FROM t ORDER BY t.x+1;", ROWS, TIES_SWAPPED, "order"),
    "second key broken": ("SELECT a, b FROM t ORDER BY a, b;", ROWS, TIES_SWAPPED, "wrong-result"),
    "key not shown": ("SELECT a, b FROM t ORDER BY c;", ROWS, TIES_SWAPPED, "wrong-result"),
    "cursor of unknown order": ("FETCH ALL c;", ROWS, KEYS_SWAPPED, "wrong-result"),
    "null and empty swapped": (
        "SELECT a, b FROM t ORDER BY b;",
        PAIRS.format("(1, ''), (2, NULL)") + ";", PAIRS.format("(2, NULL), (1, '')") + ";",
        "wrong-result",
    ),
    "duplicates counted": (
        "TABLE t;", "VALUES (1), (1), (2);", "VALUES (2), (1), (2);", "wrong-result",
    ),
    "lines of one value swapped": ("TABLE t;", r"SELECT E'a\nb\nc';", r"SELECT E'b\na\nc';", "wrong-result"),
    "name and order": ("TABLE t;", "SELECT * FROM (VALUES (1), (2)) t(a);", "VALUES (2), (1);", "header order"),
    "copied rows": ("COPY t TO STDOUT;", "COPY (VALUES (1), (2)) TO STDOUT;", "COPY (VALUES (2), (1)) TO STDOUT;", "order"),
    "copied rows in order": (
        "COPY (TABLE t ORDER BY 1) TO STDOUT;",
        "COPY (VALUES (1), (2)) TO STDOUT;", "COPY (VALUES (2), (1)) TO STDOUT;", "wrong-result",
    ),
    "plan": ("EXPLAIN SELECT 1;", "EXPLAIN SELECT 1;", "EXPLAIN VALUES (1), (2);", "plan"),
    "failed plan": ("EXPLAIN SELECT 1;", "EXPLAIN SELECT 1;", "EXPLAIN nothing;", "unexpected-error"),
    "no error": ("SELECT 1;", "SELECT 1 / 0;", "SELECT 1;", "missing-error"),
    "other error": ("SELECT 1;", "SELECT 1 / 0;", "SELECT nothing;", "other-error"),
    "other second line": ("DO '';", RAISE.format(r"E'a\nb'"), RAISE.format(r"E'a\nc'"), "other-error"),
    "other hint": ("DO '';", RAISE.format("'a' USING HINT = 'x'"), RAISE.format("'a'"), "error-detail"),
    "other caret": ("SELECT 1;", "SELECT nothing;", "SELECT 1, nothing;", "position"),
    "other terse position": (
        "SELECT 1;", "\\set VERBOSITY terse\nSELECT x;", "\\set VERBOSITY terse\nSELECT 1, x;", "position",
    ),
    "other notice": ("SELECT f();", noisy("1", "1"), noisy(r"E'2\n3'", "1"), "notice"),
    "notice alone": ("DROP TABLE t;", RAISE.format(r"NOTICE E'a\nb'"), "DO 'BEGIN END';", "notice"),
    "notice and value": ("SELECT f();", noisy("1", "1"), noisy("2", "2"), "wrong-result"),
    "bare row after a notice": (
        "SELECT f();", noisy("1", "1", "\\a\\t\n"), noisy("1", "2", "\\a\\t\n"), "wrong-result",
    ),
    "error in a cell": ("SELECT 1;", "SELECT 'ERROR:  a';", "SELECT 'ERROR:  b';", "wrong-result"),
    "order in a variable": ("SELECT * FROM t :rest;", ROWS, KEYS_SWAPPED, "wrong-result"),
    "query in a variable": ("WITH w AS (TABLE t) :query;", ROWS, KEYS_SWAPPED, "wrong-result"),
    "value in a variable": ("SELECT * FROM :t WHERE a > :least;", ROWS, KEYS_SWAPPED, "order"),
    "order before a LIMIT in parentheses": ("WITH w AS (TABLE t) (TABLE w ORDER BY a) LIMIT (9);", ROWS, KEYS_SWAPPED, "wrong-result"),
    "columns described in another order": ("SELECT * FROM t \\gdesc", ROWS, KEYS_SWAPPED, "wrong-result"),
    "order beside other work": ("BEGIN; SELECT 1 ORDER BY 1 \\gset \\\\ TABLE t; -- order by", ROWS, KEYS_SWAPPED, "order"),
    "order of the second query": ("SELECT 1 ORDER BY 1; TABLE t;", "SELECT 1;" + ROWS, "SELECT 1;" + KEYS_SWAPPED, "order"),
    "broken order of the second query": ("SELECT 1; TABLE t ORDER BY 1;", "SELECT 1;" + ROWS, "SELECT 1;" + KEYS_SWAPPED, "wrong-result"),
    "ties by a qualified name": ("SELECT * FROM t ORDER BY t.a;", ROWS, TIES_SWAPPED, "order"),
    "the same name in another table": ("SELECT t.a, b FROM t, u ORDER BY u.a;", ROWS, TIES_SWAPPED, "wrong-result"),
    "ties under a collation": ('SELECT n a, b FROM t ORDER BY n COLLATE "C" DESC;', ROWS, TIES_SWAPPED, "order"),
    "an alias hides no collated key": ('SELECT n AS a, b FROM t ORDER BY a COLLATE "C";', ROWS, TIES_SWAPPED, "wrong-result"),
    "null and empty beside text that ends in a digit": (
        "SELECT a, b FROM t ORDER BY a;",
        PAIRS.format("('', 1), (NULL, 2), ('a1', 3)") + ";", PAIRS.format("(NULL, 2), ('', 1), ('a1', 3)") + ";",
        "wrong-result",
    ),
    "wrapped lines of one value swapped": (
        "TABLE t;", *(f"\\pset format wrapped \\pset columns 9\nSELECT 1 a, '{b}' b;" for b in ("xxxyyyzzzwww", "xxxzzzyyywww")), "wrong-result",
    ),
    "other name under a title": ("TABLE t;", "\\C it\nSELECT 1 a;", "\\C it\nSELECT 1 longer;", "header"),
    "other name, unaligned": ("TABLE t;", "\\a\nSELECT 1 a, 2 b;", "\\a\nSELECT 1 a, 2 c;", "header"),
    "other name, expanded": ("TABLE t;", "\\x\nSELECT 1 a, 2 b;", "\\x\nSELECT 1 a, 2 longer;", "header"),
    "other first row, tuples only": ("TABLE t;", "\\a\\t\nVALUES (1), (2);", "\\a\\t\nVALUES (3), (2);", "wrong-result"),
    "copied lines of one value": (
        "COPY t TO STDOUT CSV;", *(rf"COPY (SELECT E'a\n{b}\nd') TO STDOUT CSV;" for b in (r"b\nc", r"c\nb")), "wrong-result",
    ),
    "copied ties": ("\\copy (SELECT a, b FROM t ORDER BY a) to stdout", f"COPY ({ROWS[:-1]}) TO STDOUT;", f"COPY ({TIES_SWAPPED[:-1]}) TO STDOUT;", "order"),
    "text that looks like a plan": ("SELECT explain_it();", "SELECT 'Seq Scan on t' p;", "SELECT 'Sort' p;", "wrong-result"),
    "JSON that looks like a plan": ("SELECT explain_it();", *(f"""SELECT jsonb_pretty('[{{"Plan": {n}}}]');""" for n in "12"), "wrong-result"),
    "no row to store after a notice": (
        "SELECT f() \\gset", *(RAISE.format("NOTICE 'a'") + f"\nSELECT 1 a LIMIT {n} \\gset" for n in "10"), "wrong-result",
    ),
    "number from a plan": ("SELECT planned_rows();", "SELECT 1 p;", "SELECT 2 p;", "wrong-result"),
    "notice of several lines from a change": ("DELETE FROM t;", RAISE.format(r"NOTICE E'a\nb'"), RAISE.format(r"NOTICE E'a\nc'"), "notice"),
    "notice before a tag": ("DROP TABLE t;", "\\echo DROP TABLE", RAISE.format("NOTICE 'a'") + "\n\\echo DROP TABLE", "notice"),
    "tag after a notice": ("CREATE TABLE t AS TABLE u;", *(RAISE.format("NOTICE 'a'") + f"\n\\echo SELECT {n}" for n in "12"), "wrong-result"),
    "echo after a notice": ("DO '' \\g \\echo :v", *(RAISE.format("NOTICE 'a'") + f"\n\\echo {n}" for n in "12"), "wrong-result"),
    "copied row between a notice and an error": (
        "COPY t TO STDOUT;", *(RAISE.format("NOTICE 'a'") + f"\n\\echo {n}\nSELECT 1 / 0;" for n in "12"), "wrong-result",
    ),
    "unaligned row like a notice": ("TABLE t;", "\\a\nSELECT 'LOG:  a';", "\\a\nSELECT 'LOG:  b';", "wrong-result"),
    "second line of a value, expanded with no header": (
        "TABLE t;", *(rf"\x \t \\ VALUES (E'x\n{each}'), ('y');" for each in "ab"), "wrong-result",
    ),
    "echoed line like a notice, then a real notice": (
        "SELECT f() \\gset \\\\ \\echo :f", "\\echo x\n\\echo 'NOTICE:  a'", RAISE.format("NOTICE 'b'") + "\n\\echo x", "wrong-result",
    ),
    "notice at another moment": (
        "SELECT 1; SELECT 2;", RAISE.format("NOTICE 'a'") + "SELECT 1; SELECT 2;", "SELECT 1;" + RAISE.format("NOTICE 'a'") + "SELECT 2;", "notice",
    ),
    "notice at another moment, and another value": (
        "SELECT 1; SELECT 2;", RAISE.format("NOTICE 'a'") + "SELECT 1; SELECT 2;", "SELECT 1;" + RAISE.format("NOTICE 'a'") + "SELECT 3;", "wrong-result",
    ),
    "other notice before copied rows": (
        "COPY t TO STDOUT;", *(RAISE.format(f"NOTICE '{each}'") + "COPY (SELECT 1) TO STDOUT;" for each in "ab"), "notice",
    ),
    "echoed lines swapped": ("\\echo :v", "\\echo a\n\\echo b", "\\echo b\n\\echo a", "wrong-result"),
    "a table in place of a plan's text": ("EXPLAIN SELECT 1;", "\\echo Result", "SELECT 1;", "wrong-result"),
    "other name, and a number becomes text": (
        "TABLE t;", "SELECT 1 abc, 0;", "SELECT '1' abcd, 0;", "wrong-result",
    ),
    "nulls tie among numbers": (
        "SELECT a, b FROM t ORDER BY a;",
        PAIRS.format("(1, 'x'), (NULL, 'y'), (NULL, 'z')") + ";", PAIRS.format("(1, 'x'), (NULL, 'z'), (NULL, 'y')") + ";",
        "order",
    ),
    "echoed line like a notice is gone": ("\\echo :v", "\\echo 'NOTICE:  a'", "\\echo -n", "wrong-result"),
    "a table beside a copy, each reordered": (
        "COPY t TO STDOUT; TABLE t ORDER BY 1;", "SELECT 1;" + ROWS, "SELECT 1;" + KEYS_SWAPPED, "wrong-result",
    ),
    "trailing space widens": ("SELECT 1;", "SELECT 'ab' a;", "SELECT 'ab ' a;", "wrong-result"),
}  # fmt: skip


@pytest.fixture
def printed(real_psql):
    return lambda sql: real_psql(b"\\set ECHO none\n" + sql.encode() + b"\n").partition(b"\n")[2]


def test_verdicts(printed):
    found = {
        name: " ".join(classify(sql.encode(), printed(expected), printed(actual), Observed()))
        for name, (sql, expected, actual, _) in CASES.items()
    }
    assert found == {name: case[3] for name, case in CASES.items()}


def test_trimmed_line_ends_are_whitespace_alone_or_beside_a_lesser_verdict(printed):
    rows = printed("VALUES ('a'), (''), ('b');")
    assert classify(b"TABLE t;", trimmed(rows), rows, Observed()) == ["whitespace"]
    moved = printed("VALUES ('b'), (''), ('a');")
    assert classify(b"TABLE t;", trimmed(rows), moved, Observed()) == ["order", "whitespace"]
    assert classify(b"TABLE t;", trimmed(rows), printed("VALUES ('a');"), Observed()) == [
        "wrong-result"
    ]


@pytest.mark.parametrize(
    "setup", [r"\x", r"\a", r"\t", r"\a\t", r"\pset format csv", r"\pset border 0", r"\pset border 2"]
)  # fmt: skip
def test_order_in_other_formats(rejudge, setup):
    rows = "(VALUES (1, 1, 'x'), (1, -1, 'y'), (2, 0, 'z')) t(a, s, b)"
    file = rejudge(
        f"""{setup}
        SELECT a, b FROM (SELECT * FROM {rows} ORDER BY a * :v) s;
        SELECT a, b FROM (SELECT * FROM {rows} ORDER BY s * :v) s ORDER BY a;
        SELECT a, b FROM {rows} ORDER BY a * :v;
        SELECT string_agg(a || '|' || b, E'\\n' ORDER BY a * :v) FROM {rows};
        SELECT 'NOTICE:  ' || :v;
        """,
        1,
        -1,
    )
    assert list(verdicts(file).values()) == ["order"] * 2 + ["wrong-result"] * 3


def test_a_prepared_query_is_ordered_as_it_was_last_defined(rejudge):
    rows = "SELECT * FROM (SELECT a FROM generate_series(1, 2) a ORDER BY a * :v) s"
    file = rejudge(
        f"""PREPARE p AS {rows};
        EXECUTE p;
        DEALLOCATE p; PREPARE p AS {rows} ORDER BY a * :v;
        EXECUTE p;
        PREPARE q (int) AS ({rows} ORDER BY a * :v);
        EXECUTE q (1);
        """,
        1,
        -1,
    )
    assert list(verdicts(file).values()) == ["order", "wrong-result", "wrong-result"]


def test_an_expected_internal_error_does_not_taint_its_line(rejudge):
    file = rejudge(RAISE.format("'x' USING ERRCODE = 'XX000'") + " SELECT 1 / :v;\n", 1, 0)
    assert verdicts(file) == {2: "unexpected-error"}


def test_a_prepared_explain_is_a_plan_only_if_the_expected_side_is_one_too(printed):
    plan, observed = printed("EXPLAIN SELECT 1;"), Observed([PrintedResult(b"EXPLAIN", 1, False)])
    assert classify(b":query;", printed("EXPLAIN VALUES (1), (2);"), plan, observed) == ["plan"]
    assert classify(b":query;", printed("SELECT 1;"), plan, observed) == ["wrong-result"]


def test_text_that_the_client_knows_to_be_no_notice_is_a_result(rejudge):
    assert verdicts(rejudge("\\set m 'WARNING:  ' :v\n\\echo :m\n", 10, 99)) == {3: "wrong-result"}
