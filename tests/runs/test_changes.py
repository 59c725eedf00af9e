from pgregress.model.report import Status
from pgregress.model.trends import changes_between
from tests.support.reports import difference, file, report


def trends(before, after):
    found = changes_between(report(before), report(after)).statements
    return [((each.after or each.before).line, each.trend, each.statements) for each in found]


def test_statements_are_compared_by_line():
    before = file("a", difference(1), difference(2), difference(3))
    after = file("a", difference(2), difference(3, "crash"), difference(4))
    assert sorted(trends(before, after)) == [
        (1, "progress", 1),
        (3, "other-verdict", 1),
        (4, "regression", 1),
    ]


def test_a_statement_that_did_not_run_is_neither_progress_nor_regression():
    after = file("a", difference(1, "not-run"), difference(2, "not-run"))
    assert trends(file("a", difference(1)), after) == [(1, "unreached", 1), (2, "unreached", 1)]


def test_a_difference_that_widens_counts_the_statements_it_gained():
    narrow, wide = file("a", difference(5)), file("a", difference(4, end_line=7, statements=4))
    assert trends(narrow, wide) == [(4, "regression", 3)]
    assert trends(wide, narrow) == [(4, "progress", 3)]


def test_moved_lines_are_no_change_and_removed_sql_is_no_progress():
    before = file("a", difference(1, sql="SELECT 1;"), difference(2, sql="SELECT 2;"))
    after = file("a", difference(8, sql="SELECT 1;"), difference(9, sql="SELECT 3;"))
    after.sql_digest = "edited"
    assert trends(before, after) == [(9, "unsure", 1)]


def test_files_that_cannot_be_compared_are_named():
    before = report(*(file(name, difference()) for name in ("dropped", "idle", "accepted")))
    after = report(
        file("added"), file("idle", status=Status.NOT_RUN), file("accepted", expected_digest="new")
    )
    found = changes_between(before, after)
    assert [each.file for each in found.statements] == ["accepted"]
    assert {name: reason for reason, name in found.caveats} == {
        "added": "Only in this run",
        "dropped": "Only in the other run",
        "idle": "Not compared, as they did not run in this run",
        "accepted": "Judged against other expected output",
    }
