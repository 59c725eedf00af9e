import pytest
from click import unstyle
from hypothesis import given, settings
from hypothesis import strategies as st

from pgregress.render.escape import escape_controls
from pgregress.render.hunks import RowKind, diff_rows
from pgregress.render.statement import highlighted_sql, statement_view
from pgregress.render.style import cells
from tests.support.reports import difference, file, grid


def view(width=80, beside=False, limit=None, **fields):
    return unstyle(statement_view(file(), difference(**fields), width, beside=beside, limit=limit))


def marks(expected, actual):
    rows = diff_rows(difference(expected=expected, actual=actual))
    return [(row.expected[1::2], row.actual[1::2]) for row in rows if row.kind is RowKind.CHANGED]


def test_a_statement_shows_its_sql_once_then_the_diff_of_its_output():
    assert view(40, line=12, sql="SELECT\n  n;").split("\n") == [
        "── one:12  wrong-result ────────────────",
        "  12 │ SELECT",
        "  13 │   n;",
        "        n ",
        "       ---",
        "     -  7",
        "     +  8",
        "       (1 row)",
    ]


def test_expected_can_stand_beside_actual():
    assert view(beside=True).split("\n")[2:] == [
        "       expected │   actual",
        "        n       │    n",
        "       ---      │   ---",
        "     -  7       │ +  8",
        "       (1 row)  │   (1 row)",
    ]


def test_long_lines_wrap_within_their_column_and_lose_nothing():
    lines = view(50, True, expected="あ" * 60 + "\n", actual="z" * 90 + "\n").split("\n")[2:]
    assert max(map(cells, lines)) <= 50
    assert len({cells(line.partition("│")[0]) for line in lines}) == 1
    assert ("".join(lines).count("あ"), "".join(lines).count("z")) == (60, 90)


def test_only_changed_cells_are_marked():
    header = ("id", "fruit", "n")
    before, after = grid((1, "pear", 5), header=header), grid((1, "plum", 5), header=header)
    assert marks(before, after) == [(("pear",), ("plum",))]


def test_changed_words_of_a_message_are_marked():
    assert marks("ERROR:  no table here\n", "ERROR:  no type here\n") == [(("table",), ("type",))]


@pytest.mark.parametrize(
    ("expected", "actual", "visible"),
    [
        (" n\n", " n \n", "+  n·"),
        ("a b\n", "a  b\n", "+ a ·b"),
        ("a b\n", "a\tb\n", "+ a\\tb"),
        ("a b\n", "a\xa0b\n", "+ a\\xa0b"),
        ("ab\n", "a\u200bb\n", "+ a\\u200bb"),
        ("a\r\n", "a\n", "- a\\r"),
        ("a\n", "a", "+ a (no newline at the end)"),
        ("a\n", "a\n\n", "+ (blank line)"),
    ],
)
def test_invisible_differences_are_made_visible(expected, actual, visible):
    assert visible in view(expected=expected, actual=actual)


def test_a_wider_column_does_not_bury_the_row_that_changed():
    rows = [(f"r{n}", n) for n in range(200)]
    changed = [*rows[:150], ("much wider", 150), *rows[151:]]
    header = ("name", "n")
    text = view(limit=30, expected=grid(*rows, header=header), actual=grid(*changed, header=header))
    signed = [line.split() for line in text.split("\n") if line[5] in "+-"]
    assert signed == [["-", "r150", "|", "150"], ["+", "much", "wider", "|", "150"]]
    assert "name" in text


def test_a_header_that_only_moved_is_not_marked():
    assert marks(grid(7), grid(100)) == [((), ()), ((), ()), (("7",), ("100",))]


def test_a_limit_bounds_rows_sql_and_line_length():
    huge = "".join(f"{'x' * 5000}{n}\n" for n in range(100))
    text = view(limit=10, sql="SELECT\n" * 50 + ";", actual=huge)
    assert "46 more lines of SQL" in text
    assert "more lines of diff" in text
    assert len(text) < 6000


@pytest.mark.parametrize(
    "sql",
    [
        "DO $$ BEGIN\n  RAISE 'x';\nEND $$;",
        "CREATE FUNCTION f() RETURNS int LANGUAGE plpython3u AS $$\nreturn 1\n$$;",
        "\n\nSELECT 'never closed\r\n",
        "\\d+ t",
    ],
)
def test_highlighting_changes_no_character(sql):
    assert unstyle(highlighted_sql(sql)) == escape_controls(sql)


def test_keywords_are_highlighted():
    assert "\x1b[1;34mSELECT\x1b[0m" in highlighted_sql("SELECT 1;")


OUTPUT = st.text(alphabet="ab |-+\\\t\r\n\n", max_size=60)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(OUTPUT, OUTPUT, st.booleans())
def test_outputs_that_differ_never_look_the_same(expected, actual, beside):
    rows = diff_rows(difference(expected=expected, actual=actual))
    changed = [row for row in rows if row.kind is RowKind.CHANGED]
    looks = [("".join(row.expected).rstrip(), "".join(row.actual).rstrip()) for row in changed]
    assert any(left != right for left, right in looks) == (expected != actual)
    assert "one:1" in view(40, beside, expected=expected, actual=actual)
