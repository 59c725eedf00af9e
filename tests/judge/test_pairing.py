"""Which statement a difference is charged to, with the real psql and the built-in client."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pgregress.kinds.judging import judge_test
from pgregress.kinds.script.kind import ScriptTest
from pgregress.kinds.script.layout import layout
from pgregress.kinds.script.real_psql import replay
from tests.support.golden import judged, planned, spliced, verdicts


def places(file):
    """Numbered without the line that sets :v."""
    return [(each.line - 1, each.end_line - 1, each.verdict) for each in file.differences]


@pytest.mark.parametrize(
    ("sql", "line"),
    [
        ("SELECT;\n--\nSELECT :v;\n--\nSELECT;\n--\n", 3),
        ("SELECT 1;\nSELECT 1;\nSELECT :v;\nSELECT 1;\nSELECT 1;\n", 3),
        ("\\echo -n a\nSELECT 1;\n\\echo -n :v\nSELECT 2;\n", 3),
        ("\\echo SELECT 5;\nSELECT 5;\nSELECT :v;\n", 3),
        ("SELECT 'SELECT 5;', 'SELECT ' || :v \\gexec\nSELECT 5;\nSELECT 6;\n", 1),
        ("\\a\\t\nSELECT 'SELECT :' || 'v;';\nSELECT :v;\nSELECT 6;\n", 3),
        ("\\set ECHO none\nSELECT 5;\nSELECT :v;\nSELECT 6;\n\\set ECHO all\nSELECT 7;\n", 3),
        ("\\set ECHO queries\nSELECT 5;\nSELECT :v;\nSELECT 6;\n", 3),
    ],
)
def test_output_that_looks_like_input_or_has_none_beside_it(rejudge, sql, line):
    assert places(rejudge(sql, 1, 2)) == [(line, line, "wrong-result")]


def test_statements_that_share_a_line_are_one(rejudge):
    file = rejudge("SELECT 1; SELECT\n:v; /* a\nb */\nSELECT 3;\n", 1, 2)
    assert (places(file), file.statements) == ([(1, 2, "wrong-result")], 3)


def test_several_differences_with_echo_off_are_parted(rejudge):
    sql = (
        "\\set ECHO none\n\\a\\t\nSELECT :v;\nSELECT 'a';\nSELECT 'b';\nSELECT -:v;\nSELECT 'c';\n"
    )
    assert places(rejudge(sql, 1, 2)) == [(3, 3, "wrong-result"), (6, 6, "wrong-result")]


def test_a_missing_error_with_echo_off_widens_to_all_who_could_have_raised_it(rejudge):
    sql = "\\set ECHO none\nSELECT 5;\nSET work_mem = 99;\nSELECT 1 / :v AS x \\gset\nSELECT 6;\n"
    file = rejudge(sql, 0, 1)
    assert places(file) == [(2, 5, "missing-error")]
    assert file.matched == file.statements - 4


def test_an_included_file_belongs_to_the_line_that_asked_for_it(rejudge, tmp_path):
    (tmp_path / "part.sql").write_text("SELECT 5;\nSELECT 6;\nSELECT :v;\n")
    file = rejudge(f"\\i {tmp_path}/part.sql\nSELECT 5;\nSELECT 6;\n", 1, 2)
    assert places(file) == [(1, 1, "wrong-result")]


def test_an_included_file_may_turn_echo_off(rejudge, tmp_path):
    (tmp_path / "quiet.sql").write_text("\\set ECHO none\n")
    file = rejudge(f"\\i {tmp_path}/quiet.sql\nSELECT 5;\nSELECT :v;\nSELECT 6;\n", 1, 2)
    assert places(file) == [(3, 3, "wrong-result")]


COPY = "CREATE TEMP TABLE a (n int);\nCOPY :v FROM stdin;\n1\n\\.\nSELECT 5;\nSELECT 6;\n"


def test_a_copy_refused_only_here_keeps_its_data_and_breaks_the_next_statement(rejudge):
    file = rejudge(COPY, "a", "missing")
    assert places(file) == [(2, 4, "unexpected-error"), (5, 5, "unexpected-error")]
    assert file.statements == 5


def test_a_copy_taken_only_here_swallows_statements(rejudge):
    sql = "CREATE TEMP TABLE a (t text);\nCOPY :v FROM stdin;\nSET work_mem = 99;\nSELECT 5;\n"
    file = rejudge(sql, "missing", "a")
    assert places(file) == [(2, 2, "missing-error"), (3, 3, "not-run"), (4, 4, "not-run")]


def test_a_branch_that_only_the_expected_file_took_did_not_run(rejudge):
    sql = "\\if :v\nSET work_mem = 99;\nSELECT 5;\n\\else\nSELECT 6;\n\\endif\n"
    file = rejudge(sql, "true", "false")
    assert places(file) == [(2, 2, "not-run"), (3, 3, "not-run"), (5, 5, "wrong-result")]
    assert file.statements == 6


def test_a_file_that_stops_early_keeps_its_denominator(rejudge):
    sql = "\\if :v\n\\quit\n\\endif\nSET work_mem = 99;\nSELECT 5;\n"
    file = rejudge(sql, "false", "true")
    assert places(file) == [(3, 3, "not-run"), (4, 4, "not-run"), (5, 5, "not-run")]
    assert file.skipped_itself
    assert file.statements == rejudge(sql, "false", "false").statements == 5


def test_a_quit_that_only_the_expected_file_took_was_bypassed(rejudge):
    file = rejudge("\\if :v\n\\quit\n\\endif\nSELECT 5;\n", "true", "false")
    assert places(file) == [(2, 2, "not-run")]


@pytest.mark.parametrize(
    ("edited", "found"),
    [
        ("SELECT 1;\nSELECT 9;\n-- two\nSELECT 2;\nSELECT 3;\n", [(2, "added")]),
        ("SELECT 1;\nSELECT 3;\n-- two\nSELECT 2;\nSELECT 3;\n", [(2, "added")]),
        ("SELECT 1;\nSELECT 3;\n", [(1, "removed")]),
        ("SELECT 1;\n-- two\nSELECT 2;\n", [(3, "removed")]),
        ("SELECT 1;\n-- two\nSELECT  2;\nSELECT 3;\n", [(3, "edited")]),
        ("SELECT 1;\n-- zwei\nSELECT 2;\nSELECT 3;\n", [(3, "edited")]),
        ("SELECT 1;\n-- two\nSELECT 2;\nSELECT 3;\n-- end\n", [(5, "added")]),
    ],
)
def test_edited_sql_leaves_the_other_statements_matching(rejudge, edited, found):
    file = rejudge("SELECT 1;\n-- two\nSELECT 2;\nSELECT 3;\n", 1, 1, edited)
    assert [(each.line - 1, each.edit) for each in file.differences] == found
    assert not file.passed


def test_a_statement_removed_after_an_echo_is_not_taken_for_its_output(rejudge):
    echo = "\\echo SELECT :v ;\n"
    file = rejudge(f"{echo}SELECT 5;\nSELECT 6;\n", 1, 2, f"{echo}SELECT 6;\n")
    assert [(each.edit, each.statements) for each in file.differences] == [
        (None, 1),
        ("removed", 0),
    ]


@pytest.mark.parametrize(
    "removed", ["EXPLAIN (costs off)\nSELECT 2;\n", "RESET work_mem; -- as it was\n"]
)
@pytest.mark.parametrize("added", ["", "SELECT 3;\n"])
def test_removed_sql_is_not_charged_to_its_neighbours(rejudge, removed, added):
    file = rejudge(f"SELECT 1;\n{removed}SELECT 2;\n", 1, 1, f"SELECT 1;\nSELECT 2;\n{added}")
    assert [each.edit for each in file.differences] == ["removed"] + ["added"] * bool(added)


@pytest.mark.parametrize(
    "query",
    [
        "\\a\\t\nSELECT E'view\\n SELECT ' || :v || E'\\n   FROM t;';\n",
        "\nCOPY (SELECT 'DELETE', g, NULL FROM generate_series(1, 3 - :v) g) TO STDOUT;\n",
    ],
)
def test_changed_output_that_looks_like_sql_is_not_taken_for_removed_sql(rejudge, query):
    file = rejudge(f"{query}SELECT 6;\n", 1, 2)
    assert [(each.line - 1, each.edit) for each in file.differences] == [(2, None)]


def test_the_closest_alternative_is_used_and_named():
    sql = b"\\echo 1\n\\echo 2\n"
    far, near = b"\\echo 1\nx\n\\echo 2\nx\n", b"\\echo 1\n1\n\\echo 2\nx\n"
    file = judged(sql, [far, near], b"\\echo 1\n1\n\\echo 2\n2\n")
    assert (verdicts(file), file.notes) == ({2: "wrong-result"}, ["judged against t_1.out"])


FRAGMENTS = [
    b"SELECT 1;\n", b"SELECT\n", b"2;\n", b"--\n", b"-- c\n", b"\n", b" \n", b"(1 row)\n", b"'\n",
    b"/*\n", b"*/\n", b"\\if :x\n", b"\\else\n", b"\\endif\n", b"\\quit\n", b"\\set ECHO none\n",
    b"\\set ECHO all\n", b"COPY t FROM stdin;\n", b"\\.\n", b"ERROR:  e\n", b"\\echo -n x\n", b"x",
    b" a \n---\n", b"\\gexec\n", b"NOTICE:  \"n\n", b"\r", b"\xff\n",
]  # fmt: skip
TEXTS = st.lists(st.sampled_from(FRAGMENTS), max_size=12)


@st.composite
def script_and_outputs(draw):
    script = draw(TEXTS)

    def output():
        kept = [piece for piece in script if piece != b"\n" and draw(st.integers(0, 9))]
        for piece in draw(TEXTS)[:4]:
            kept.insert(draw(st.integers(0, len(kept))), piece)
        return b"".join(kept)

    return b"".join(script), output(), output()


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(script_and_outputs(), st.booleans())
def test_differences_account_for_every_byte_of_any_text(texts, exact):
    sql, expected, actual = texts
    transcript = replay(sql, actual)
    transcript.exact = exact
    file = judge_test(
        ScriptTest(planned(), sql, [("t.out", expected)], verbatim=True), transcript
    ).file
    assert spliced(expected, actual, file.differences) == actual
    assert (file.status == "match") == file.passed == (expected == actual)
    assert file.statements == len(layout(sql, expected).statements)
    lines = [line for each in file.differences for line in (each.line, each.end_line)]
    assert lines == sorted(lines)


def test_a_long_run_of_differences_with_echo_off_does_not_swallow_what_follows(rejudge):
    differing = "".join(f"SELECT 'not ' || {n} + 100 * :v;\n" for n in range(30))
    file = rejudge(f"\\set ECHO none\n\\a\\t\n{differing}SELECT 'ok';\nSELECT :v;\n", 1, 2)
    assert [place[1] for place in places(file)] == [32, 34]


def test_a_variable_that_holds_whole_queries_is_echoed_before_their_output(real_psql):
    sql = b"\\getenv v V\n\\set q 'SELECT 1;'\n:q\nSELECT 2;\n:q\nSELECT :v;\n"
    expected, actual = (real_psql(sql, env={"V": value}) for value in "12")
    assert verdicts(judged(sql, expected, actual)) == {5: "wrong-result"}


@pytest.mark.parametrize(
    ("sql", "verdict"),
    [
        (b"SELECT 1;\n", "whitespace"),
        (b"SET work_mem = 99;\n", "whitespace"),
        (b"SELECT 1 / 0;\n", "whitespace"),
        (b"\\a\\t\nVALUES (1), (NULL);\n", "wrong-result"),
    ],
)
def test_newlines_that_close_the_expected_file_are_whitespace_unless_rows(real_psql, sql, verdict):
    output = real_psql(sql)
    for saved in (output.rstrip(b"\n"), output + b"\n"):
        (difference,) = judged(sql, saved, output).differences
        assert (difference.verdict, "newlines" in difference.message) == (verdict, True)


def test_crlf_sql_is_sent_as_it_was_recorded_though_not_all_of_it_was_echoed(real_psql):
    sql = b"SELECT 1;\r\n\\set ECHO none\r\nSELECT length('one line\r\n'), 'the longest one';\r\n"
    assert ScriptTest(planned(), sql, [("t.out", real_psql(sql))]).script() == sql
