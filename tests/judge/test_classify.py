"""Each verdict, on text that a real psql printed, and the look-alikes that must not get it."""

# ruff: noqa: E501

import pytest

from pgregress.judge.classify import classify, trimmed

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
    "trailing space widens": ("SELECT 1;", "SELECT 'ab' a;", "SELECT 'ab ' a;", "wrong-result"),
}  # fmt: skip


@pytest.fixture
def printed(real_psql):
    return lambda sql: real_psql(b"\\set ECHO none\n" + sql.encode() + b"\n").partition(b"\n")[2]


def test_verdicts(printed):
    found = {
        name: " ".join(classify(sql.encode(), printed(expected), printed(actual)))
        for name, (sql, expected, actual, _) in CASES.items()
    }
    assert found == {name: case[3] for name, case in CASES.items()}


def test_trimmed_line_ends_are_whitespace_alone_or_beside_a_lesser_verdict(printed):
    rows = printed("VALUES ('a'), (''), ('b');")
    assert classify(b"TABLE t;", trimmed(rows), rows) == ["whitespace"]
    moved = printed("VALUES ('b'), (''), ('a');")
    assert classify(b"TABLE t;", trimmed(rows), moved) == ["order", "whitespace"]
    assert classify(b"TABLE t;", trimmed(rows), printed("VALUES ('a');")) == ["wrong-result"]
