"""What slices, `known` and `skip` make of a run that takes another path than was recorded."""

import pytest

from pgregress.judge.gating import conclude
from pgregress.kinds.judging import judge_test
from pgregress.kinds.script.kind import ScriptTest
from pgregress.model.errors import Problem
from pgregress.model.lines import LineSet
from pgregress.model.plan import Known, Skip, Slice
from pgregress.model.report import Report
from pgregress.model.verdicts import Verdict
from tests.support.golden import judged, planned, verdicts

SILENT = "\\set ECHO none\nSELECT 5;\nSET work_mem = 99;\n{}\nSET work_mem = 98;\nSELECT 6;\n"


def sliced(lines):
    return {"gates": False, "slices": (Slice("s", LineSet.parse(lines)),)}


@pytest.mark.parametrize(
    "sql",
    [
        b"SELECT 1;\n\\getenv v V\n\\if :v\n\\quit\n\\endif\nSELECT 2;\n",
        b"SELECT 1;\n\\getenv v V\n\\if :v\n\\else\nSELECT 2;\n\\endif\n",
    ],
)
def test_an_alternative_does_not_excuse_a_slice_from_running(real_psql, sql):
    whole, short = (real_psql(sql, env={"V": value}) for value in "01")
    assert judged(sql, [whole, short], whole, **sliced("1-6")).passed
    assert not judged(sql, [whole, short], short, **sliced("1-6")).passed
    assert judged(sql, [whole, short], short, **sliced("1")).passed
    totals = [judged(sql, [whole, short], output) for output in (whole, short)]
    assert totals[0].matched == totals[0].statements == totals[1].statements > totals[1].matched


def test_a_slice_fails_past_a_quit_that_its_only_expected_file_shows(real_psql):
    sql = b"SELECT 1;\n\\quit\nSELECT 2;\n"
    assert not judged(sql, real_psql(sql), real_psql(sql), **sliced("1-3")).passed


def test_text_alone_cannot_show_that_a_slice_ran_past_an_unechoed_quit(real_psql):
    sql = b"\\set ECHO none\n\\quit\nSET work_mem = 99;\n"
    assert not judged(sql, real_psql(sql), real_psql(sql), **sliced("3")).passed


def test_a_known_difference_that_became_a_tolerated_one_is_outdated(rejudge):
    known = (Known(LineSet.parse("2"), Verdict.WRONG_RESULT, "why"),)
    file = rejudge("SELECT 1 AS c:v;\n", 1, 2, known=known, tolerate=frozenset({Verdict.HEADER}))
    assert (verdicts(file), file.passed) == ({2: "header"}, False)


def test_skip_and_known_with_echo_off_spare_neighbours_that_print_no_rows(rejudge):
    line = LineSet.parse("5")
    assert rejudge(SILENT.format("SELECT 7;"), 1, 1, skips=(Skip(line, "why"),)).passed
    known = (Known(line, Verdict.UNEXPECTED_ERROR, "why"),)
    assert rejudge(SILENT.format("SELECT 1 / :v;"), 1, 0, known=known).passed


def test_skip_may_hold_an_inactive_branch(rejudge):
    sql = "\\if true\nSELECT 1;\n\\else\nSELECT 2;\n\\endif\nSELECT 3;\n"
    assert rejudge(sql, 1, 1, skips=(Skip(LineSet.parse("2-6"), "why"),)).passed


def test_what_follows_a_recorded_stop_did_not_run(rejudge):
    file = rejudge("\\set ON_ERROR_STOP on\nSELECT 1 / :v;\nSELECT 2;\n-- end\n", 0, 0)
    assert set(verdicts(file).values()) == {"not-run"}
    assert (file.matched, file.statements, file.passed) == (3, 4, False)


def test_every_way_in_which_a_statement_differs_must_be_tolerated(real_psql):
    sql = b"TABLE t;\n"
    expected, actual = (
        sql + real_psql(b"\\set ECHO none\n" + rows).partition(b"\n")[2]
        for rows in (b"SELECT * FROM (VALUES (1), (2)) t(a);", b"VALUES (2), (1);")
    )
    both = frozenset({Verdict.HEADER, Verdict.ORDER})
    assert judged(sql, expected, actual, tolerate=both).passed
    for verdict in both:
        assert not judged(sql, expected, actual, tolerate=frozenset({verdict})).passed


def test_an_admitted_file_may_not_skip_itself(real_psql):
    sql = b"\\getenv quits QUITS\n\\if :quits\n\\quit\n\\endif\nSELECT 1;\n"
    whole, short = (real_psql(sql, env={"QUITS": value}) for value in ("no", "yes"))
    assert judged(sql, [whole, short], short).passed
    file = judged(sql, [whole, short], short, admitted_on="t_1.out")
    assert not file.passed
    assert "skipped itself" in file.failures[0]


def test_a_slice_fails_on_a_difference_unless_that_is_tolerated(rejudge):
    keys = {**sliced("2"), "tolerate": frozenset({Verdict.HEADER})}
    assert rejudge("SELECT 1 AS c:v;\n", 1, 2, **keys).passed
    known = (Known(LineSet.parse("2"), None, "no excuse in a slice"),)
    file = rejudge("SELECT :v AS c;\n", 1, 2, known=known, **keys)
    assert (file.passed, file.slices[0].passed) == (False, False)
    assert [(each.gates, each.excuse) for each in file.differences] == [(True, None)]


def test_a_slice_is_judged_against_the_file_that_it_was_admitted_on(real_psql):
    sql = b"\\getenv v V\nSELECT :v AS v;\nSELECT 1;\n"
    one, two = (real_psql(sql, env={"V": value}) for value in "12")
    slices = tuple(Slice(n, LineSet.parse("2"), admitted_on=n) for n in ("t.out", "t_1.out"))
    for output, passed in ((one, [True, False]), (two, [False, True])):
        file = judged(sql, [one, two], output, gates=False, slices=slices)
        assert [each.passed for each in file.slices] == passed


def test_a_run_that_breaks_off_is_not_judged_against_a_file_that_skips(real_psql):
    sql = b"\\getenv v V\n\\if :v\n\\quit\n\\endif\n" + b"SELECT 1;\n" * 9
    whole, short = (real_psql(sql, env={"V": value}) for value in "01")
    file = judged(sql, [short, whole], short + b"\\endif\nSELECT 1;\nERROR:  no\n")
    assert (file.expected_file, file.passed) == ("t_1.out", False)


def test_the_exit_code_follows_from_whatever_was_found_last(real_psql):
    sql = b"SELECT 1;\n"
    report = Report(files=[judged(sql, real_psql(sql), real_psql(sql)) for _ in range(2)])
    codes = []
    for found, fault in ([], 0), (report.files[0].failures, "x"), (report.problems, Problem("x")):
        found.append(fault)
        conclude(report)
        codes.append(report.exit_code)
    assert codes == [0, 1, 2]


def test_no_statement_of_a_test_that_never_started_matches(real_psql):
    sql = b"SELECT 1;\nSELECT 2;\n"
    file = judge_test(ScriptTest(planned(), sql, [("t.out", real_psql(sql))]), None).file
    assert (file.passed, file.finished, file.matched) == (False, False, 0)
    assert [(each.verdict, each.statements) for each in file.differences] == [("not-run", 2)]
