from pathlib import Path

import pytest
from click import unstyle

from pgregress.judge.ranking import groups_of
from pgregress.model.errors import Problem
from pgregress.model.report import Cause, Excuse, SliceResult, Status
from pgregress.render import triage
from pgregress.render.console.matrix import matrix_table
from pgregress.render.console.summary import print_outcome, summary_view
from pgregress.render.failures import failure_text
from pgregress.render.html.page import html_page
from pgregress.render.markdown import summary_markdown
from pgregress.render.words import duration
from tests.support.reports import difference, file, report


def error(line, group="", **more):
    return difference(line, "unexpected-error", group=group, **more)


def groups(run, title):
    section = next(each for each in triage.sections(run) if each.title.startswith(title))
    return [(group.name, group.count) for group in section.groups]


def summary(run, slowest=0):
    return unstyle(summary_view(run, Path("/run"), slowest))


def young_engine(files):
    kinds = ["internal", "wrong-result", "unexpected-error", "header", "not-run"]
    return report(
        file("setup", error(1, "type money"), prerequisite=True, seconds=3.0),
        *(
            file(
                f"a_file_with_a_long_name_{n}",
                *(
                    difference(at + 1, kind, "SELECT " + "x, " * 90, group=f"{kind} {n} " * 9)
                    for at, kind in enumerate(kinds)
                ),
            )
            for n in range(files)
        ),
    )


def test_the_summary_goes_from_validity_to_the_slowest_files():
    text = summary(young_engine(2), slowest=1)
    order = ["Ran 3 files", "Crashes", "Wrong results", "Unsupported", "Lesser", "Setup"]
    places = [text.index(each) for each in [*order, "Matched", "Slowest", "3.0 s  setup"]]
    assert places == sorted(places)


@pytest.mark.parametrize("width", [80, 200])
def test_the_summary_fits_a_screen_however_much_differs(monkeypatch, width):
    monkeypatch.setenv("COLUMNS", str(width))
    lines = summary(young_engine(300)).split("\n")
    assert len(lines[3:]) <= 35  # after the suite and the endpoint
    assert max(map(len, lines)) <= width


def test_a_prerequisite_that_differs_is_an_alarm_only_if_a_chosen_test_differs_too():
    setup = file("setup", error(1, "library"), selected=False, prerequisite=True)
    quiet = summary(report(setup, file("chosen")))
    assert "setup: differed, but all the selected tests match" in quiet
    assert "Unsupported" not in quiet and "Next" not in quiet
    alarm = summary(report(setup, file("chosen", difference(1))))
    assert "Unsupported" in alarm and "may affect the tests that follow" in alarm


@pytest.mark.parametrize(("level", "shown"), [("ERROR", False), ("LOG", True)])
def test_a_failure_has_its_server_log_only_if_that_tells_more_than_the_output(level, shown):
    failed = file("a", difference(1), mode="strict", server_log=[f"[7] {level}:  something"])
    assert ("Server log" in failure_text(failed)) is shown


def test_groups_rank_by_what_they_hold_back_through_chains_and_across_files():
    run = report(
        file("a", error(1, "type t"), error(2, "function f"), error(3, "function f")),
        file("b", error(1, "table x", cause=Cause("a", 1)), difference(2, cause=Cause("b", 1))),
    )
    assert groups(run, "Unsupported") == [("type t", 3), ("function f", 2)]
    assert len(triage.sections(run)) == 1
    assert run.groups[0].members == [(0, 0), (1, 0), (1, 1)]


def test_each_statement_is_in_one_group_and_every_report_has_the_same_numbers(monkeypatch):
    monkeypatch.setenv("COLUMNS", "400")
    run = young_engine(3)
    members = sorted(member for group in groups_of(run) for member in group.members)
    assert members == [(a, b) for a, f in enumerate(run.files) for b in range(len(f.differences))]
    reports = summary(run), summary_markdown(run), html_page(run)
    for heading, text in triage.tallies(run):
        assert all(text in each for each in reports), heading
    for section in triage.sections(run):
        assert all(triage.extent(run, section.groups) in each for each in reports[:2])
    assert "16 statements in 16 groups" in reports[2]
    assert "16 statements: 3 internal" in reports[0]


def test_units_of_several_kinds_are_named():
    spec = file("spec", difference(1), unit="permutation", statements=4)
    assert "3 of 4 permutations" in summary(report(spec))
    mixed = summary(report(spec, file("script")))
    for text in ("103 of 104 checks", "4 permutations, 100 statements", "errors  1 permutation"):
        assert text in mixed


def test_no_follower_is_lost_to_a_cause_that_is_excused_absent_or_circular():
    run = report(
        file(
            "a",
            error(1, "known", excuse=Excuse.KNOWN),
            error(2, cause=Cause("a", 1)),
            error(3, "orphan", cause=Cause("elsewhere", 9)),
            error(4, "circle", cause=Cause("a", 5)),
            error(5, "circle", cause=Cause("a", 4)),
            difference(6, "crash", cause=Cause("a", 1)),
            difference(7, "header", cause=Cause("elsewhere", 9)),
        )
    )
    assert dict(groups(run, "Unsupported")) == {"known": 1, "orphan": 1, "circle": 2}
    assert groups(run, "Crashes") == [("crash", 1)]
    assert groups(run, "Lesser") == [("header differences in a", 1)]


def test_what_was_allowed_or_set_by_hand_is_counted():
    excused = [
        difference(1, "position", excuse=Excuse.TOLERATED),
        error(2, excuse=Excuse.KNOWN),
        difference(3, "not-run", excuse=Excuse.SKIP, statements=4),
    ]
    run = report(file("a", *excused, masked=2, mode="strict"), warnings=[Problem("mind this")])
    run.endpoint.applied_with_set = ["IntervalStyle"]
    text = summary(run)
    assert "1 tolerated (1 position), 1 known, 4 skipped, as the campaign says" in text
    assert "2 needed a mask" in text
    assert "applied with SET: IntervalStyle" in text
    assert "warning: mind this" in text


def test_files_that_a_stop_kept_from_running_are_nothing_to_fix():
    idle = file("idle", difference(1, "not-run"), mode="strict", status=Status.NOT_RUN)
    run = report(file("a", difference(1), mode="strict"), idle, stopped_by="a")
    assert [group.name for group in groups_of(run)] == ["wrong results in a"]


def test_nearly_everything_is_not_100_percent():
    assert "(99.9%)" in summary(report(file("a", difference(), statements=100_000)))


def test_an_invalid_run_gives_its_reason_once_on_standard_error(capsys):
    idle = [file(f"t{n}", status=Status.NOT_RUN, passed=False, matched=0) for n in range(50)]
    print_outcome(report(*idle, problems=[Problem("the server stayed down")]), Path("/run"))
    out, err = capsys.readouterr()
    assert (err.count("stayed down"), out.count("stayed down")) == (1, 0)
    assert "INVALID" in out
    assert len(out.split("\n")) < 12


def test_only_what_gates_is_printed_and_it_is_bounded(capsys):
    failing = [
        file(f"t{n}", *(difference(line) for line in range(1, 50)), mode="strict")
        for n in range(60)
    ]
    print_outcome(report(file("loose", difference(sql="SELECT loose;")), *failing), Path("/run"))
    diffs = capsys.readouterr().out.partition("Summary")[0]
    assert "t0:1" in diffs
    assert "loose" not in diffs
    assert "20 more files failed" in diffs
    assert diffs.count("\n") < 1000


def test_followers_and_statements_that_did_not_run_are_folded():
    followers = [error(line, cause=Cause("a", 1)) for line in (2, 3)]
    unreached = [difference(line, "not-run") for line in range(4, 40)]
    text = failure_text(file("a", error(1), *followers, *unreached, mode="strict"))
    assert [line.split()[1] for line in text.split("\n") if line[:2] == "──"] == ["a:1", "a:4"]
    assert "35 did not run, 2 following from a:1" in text


def test_a_slices_failure_names_it_and_shows_only_its_statements():
    slices = [SliceResult("casts", False, "1-5"), SliceResult("joins", False, "6-9, 12")]
    failed = file("a", difference(2, gates=True), difference(12, gates=True), slices=slices)
    assert "a:2  wrong-result  slice casts" in failure_text(failed)
    assert "a:12  wrong-result  slice joins" in failure_text(failed, "joins")
    assert "a:2" not in failure_text(failed, "joins")


def test_a_slice_that_failed_without_a_difference_is_still_named():
    slices = [SliceResult("casts", False, "1-5"), SliceResult("joins", False, "6")]
    text = failure_text(file("a", slices=slices, passed=False))
    assert "slice casts" in text
    assert "slice joins" in text


def test_a_new_test_names_accept():
    assert "pgregress accept --new a" in failure_text(file("a", status=Status.NEW, passed=False))


def test_the_version_table_shows_only_what_differs_between_versions():
    old = report(
        file("a", difference(1), error(2), mode="strict"),
        file("b", expected_file="expected/b.pg15.out"),
        file("c", status=Status.NOT_RUN),
    )
    new = report(file("a", difference(1)), file("b"), file("c"))
    text = unstyle(matrix_table({"15": old, "18": new}, allowed=["15"]))
    rows = [line.split() for line in text.split("\n")]
    assert ["result", "failed", "(allowed)", "done"] in rows
    assert rows[-3:] == [
        ["a:2", "unexpected-error", "match", "SELECT", "n;"],
        ["b", "b.pg15.out", "b.out"],
        ["c", "not-run", "c.out"],
    ]
    assert "a:1" not in text


def test_seconds_that_round_up_to_a_minute_are_carried():
    assert [duration(each) for each in (179.4, 179.7)] == ["2 min 59 s", "3 min 0 s"]
