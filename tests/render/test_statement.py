import pytest
from click import unstyle
from hypothesis import given, settings
from hypothesis import strategies as st

from pgregress.render.escape import escape_controls
from pgregress.render.hunks import diff_rows
from pgregress.render.marks import RowKind
from pgregress.render.statement import highlighted_sql, statement_view
from pgregress.render.style import cells
from pgregress.render.table_diff import change_in_words
from pgregress.script.result_table import Column, ResultTable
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
    assert marks(grid(7), grid(100)) == [(("7",), ("100",))]


def said(old, new, old_names="id total", new_names=None):
    tables = (
        grid(*old, header=old_names.split()),
        grid(*new, header=(new_names or old_names).split()),
    )
    return change_in_words(difference(expected=tables[0], actual=tables[1]))


def test_a_change_is_put_into_words():
    old = [(1, "54.00"), (2, "108.00"), (3, "9.00")]
    new = [(1, "EUR", "54.00"), (2, "EUR", "102.00"), (3, "", "9.00")]
    assert said(old, new, "id total", "id currency total") == (
        "column currency added; row 2, total 108.00 → 102.00"
    )
    assert said(old, old, "id total", "id sum") == "column total renamed to sum"
    assert said(old, [row[::-1] for row in old], "id total", "total id") == (
        "columns in another order"
    )
    assert said(old, [1, 2, 3], "id total", "id") == "column total removed"
    assert said(old, old[::-1]) == "rows in another order"
    assert said(old, [(2, ""), old[2]]) == "row 1, total 108.00 → (empty); row 1 removed"
    assert said(old, [*old, old[0], old[0]]) == "2 rows added"


def test_a_column_that_changed_throughout_does_not_bury_one_odd_value():
    old = [(n, "a", 5) for n in range(50)]
    new = [(n, "b", 6 if n == 40 else 5) for n in range(50)]
    assert said(old, new, "id tag n") == "row 41, n 5 → 6; tag changed in 50 rows"


@pytest.mark.parametrize("beside", [False, True])
def test_wide_rows_fit_and_every_new_value_is_shown(beside):
    names = ["id", *(f"column_{n}" for n in range(20))]
    rows = [(row, *(f"value {row}.{n}" for n in range(20))) for row in range(3)]
    changed = [*rows[:2], (*rows[2][:-1], "odd")]
    text = view(
        100, beside, expected=grid(*rows, header=names), actual=grid(*changed, header=names)
    )
    assert max(map(cells, text.split("\n"))) <= 100
    assert all(each in text for each in ("2  | odd", "value 2.19", "19 unchanged columns"))
    text = view(
        100, beside, expected=grid(*rows[:2], header=names), actual=grid(*rows, header=names)
    )
    assert max(map(cells, text.split("\n"))) <= 100
    assert all(value in text for value in rows[2][1:])


def test_a_long_value_is_shortened_around_its_change():
    long = " ".join(f"word{n}" for n in range(100))
    text = view(100, expected=grid(long), actual=grid(long.replace("word70", "other")))
    assert max(map(cells, text.split("\n"))) <= 100
    assert ("word69 word70 word71" in text, "word69 other word71" in text) == (True, True)


VALUES = st.sampled_from(["", "a", "b", "a|b", "1", "x" * 40, "日本", "(1 row)", "+"])


@st.composite
def tables(draw):
    names = draw(st.lists(st.sampled_from("abc"), min_size=1, max_size=4))
    rows = draw(st.lists(st.tuples(*[VALUES] * len(names)), max_size=4))
    columns = [Column(name.encode(), False, 0) for name in names]
    table = ResultTable(columns, [[value.encode() for value in row] for row in rows], True, True)
    return b"\n".join([*table.lines(), b""]).decode()


@settings(max_examples=200, derandomize=True, deadline=None)
@given(tables(), tables(), st.sampled_from([30, 200]))
def test_tables_that_differ_show_a_change(expected, actual, width):
    rows = diff_rows(difference(expected=expected, actual=actual), width)
    assert any(row.kind is RowKind.CHANGED for row in rows) == (expected != actual)
    assert "one:1" in view(width + 10, expected=expected, actual=actual)


def test_among_several_tables_row_counts_pair_up_and_each_side_has_its_header():
    rows = diff_rows(difference(expected=grid(1, 2, 3) + grid(9), actual=grid(1) + grid(9)))
    assert (("(3 rows)",), ("(1 row)",)) in [row[1:] for row in rows]
    old, new = (grid(*range(20), last) + grid(9) for last in ("a", "longer"))
    rows = diff_rows(difference(expected=old, actual=new))
    assert rows[0][1:] == ((old.split("\n")[0],), (new.split("\n")[0],))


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
