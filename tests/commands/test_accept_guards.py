"""What `accept` refuses, holds back or passes over."""

import pytest

from pgregress.model.options import Selection
from pgregress.model.review import AcceptOptions
from pgregress.workflows.accept import accept_safe_items, apply_decisions, open_review
from pgregress.workflows.past_runs import open_run
from tests.support.campaigns import CAMPAIGN, golden
from tests.support.project import ONE, ONE_OUT, ONE_SQL
from tests.support.reviewing import OUT, THREE, text, wrong

TYPO = "BEGIN;\nSELECT * FROM ordrs;\nSELECT 1;\nCOMMIT;\n"


def untouched(desk, code, message, *arguments):
    before = desk.snapshot()
    result = desk.accept(*arguments)
    assert (result.code, desk.snapshot()) == (code, before), result.text
    assert message in result.text


def test_a_result_is_stale_once_its_sql_is_edited_even_if_it_matched(desk):
    desk.tested(ONE).write({"sql/one.sql": "SELECT 8 AS n;\n"})
    untouched(desk, 2, "sql/one.sql: it has changed since the run, so the result of one is stale")


@pytest.mark.parametrize(
    "path", ["sql/t.sql", OUT, "expected/t.pg18.out", ".internal/pg-regress/latest/results/t.out"]
)
def test_any_file_of_a_test_that_changed_makes_it_stale(desk, path):
    desk.tested(THREE).write({path: text(4, 5, 6)})
    untouched(desk, 2, "stale", "--yes")


def test_an_edit_after_a_first_accept_is_stale_too_and_stops_no_other_test(desk):
    desk.tested(THREE, {"sql/fresh.sql": ONE_SQL}).accept("t:1")
    desk.write({OUT: desk.read(OUT) + "-- mine\n"})
    assert desk.accept("--yes").code == 2
    assert desk.read(OUT) == text(1, wrong(2), wrong(3)) + "-- mine\n"
    assert desk.read("expected/fresh.out") == ONE_OUT


def test_an_edit_during_the_review_is_not_overwritten(desk):
    desk.tested(THREE, {"sql/fresh.sql": ONE_SQL})
    review = open_review(open_run(Selection(cwd=desk.root)), AcceptOptions())
    desk.write({OUT: "mine\n", "expected/fresh.out": "mine\n"})
    done = apply_decisions(review, accept_safe_items(review))
    assert (done.exit_code, len(done.refusals)) == (2, 2)
    assert desk.read(OUT) == desk.read("expected/fresh.out") == "mine\n"


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELECT pg_sleep(60);", "t timed out at line 2"),
        ("SELECT pg_terminate_backend(pg_backend_pid());", "t crashed at line 2"),
        ("\\set ON_ERROR_STOP on\nSELECT nothing;", "t did not finish"),
    ],
)
def test_nothing_is_taken_from_a_file_that_did_not_end_well(desk, sql, message):
    desk.write(golden("t", wrong(1), sql, 3))
    desk.test("--timeout", "0.5s" if "sleep" in sql else "60s")
    untouched(desk, 2, message, "--yes", "--errors")
    untouched(desk, 2, message, "t:1")


def test_a_run_of_gate_is_refused(desk):
    desk.write(THREE | {CAMPAIGN: "files: {t: strict}\n"})
    assert desk.command("gate", "--dsn", desk.dsn, "--use-existing").code == 1
    untouched(desk, 2, "a run of `gate`", "--yes")


def test_the_bundled_suite_is_not_the_users_to_edit(desk):
    desk.test("-c", "bundled", "--shard", "1/5")
    untouched(desk, 2, "belongs to the pgregress installation", "--yes")


def test_bad_names_and_lines_are_refused(desk):
    desk.tested(golden("t", 1, wrong(2)), {"sql/fresh.sql": ONE_SQL})
    untouched(desk, 2, 'did you mean "fresh"', "--yes", "t", "frsh")
    untouched(desk, 2, "no difference at t:1", "t:1")
    untouched(desk, 2, '"x" is not a line', "t:x")
    untouched(desk, 2, "accepted whole", "fresh:1")


@pytest.mark.parametrize(
    ("sql", "aborted"),
    [(TYPO, "1 statement: line 3"), (TYPO.replace("\n", " ", 3), "1 statement: line 1")],
)
@pytest.mark.parametrize("expected", [{}, {OUT: ""}])
def test_a_new_error_is_pointed_out_with_what_it_aborted(desk, sql, aborted, expected):
    out = desk.tested({"sql/t.sql": sql}, expected).accept().out
    assert 'relation "ordrs" does not exist' in out
    assert f"it aborted the transaction, and with it {aborted}" in out


def test_yes_leaves_what_used_to_work_until_it_is_named_or_errors_is_given(desk):
    sql = "SELECT 9 AS n;\n" + TYPO
    desk.tested({"sql/t.sql": sql.replace("ordrs", "now()").replace("*", "2")}).accept("--new")
    desk.write({OUT: desk.read(OUT).replace(" 9\n", " 0\n")})
    result = desk.tested({"sql/t.sql": sql + "SELECT meant_to_fail;\n"}).accept("--yes")
    assert (result.code, "used to work and now fails" in result.out) == (1, True)
    desk.test()
    assert list(desk.verdicts("t")) == [3, 4]
    untouched(desk, 1, "Pending (2)", "--only", "unexpected-error")
    assert desk.accept("t:3").code == desk.accept("--yes", "--errors").code == 0
    assert desk.test().code == 0


def test_a_discovery_file_is_passed_over_unless_named(desk):
    desk.tested(THREE, {CAMPAIGN: "files: {t: discovery}\n"})
    untouched(desk, 0, "3 in discovery files that were not named", "--yes")
    assert desk.accept("t", "--yes").code == 0
    assert desk.read(OUT) == text(1, 2, 3)


def test_what_the_campaign_excuses_is_left_as_it_is(desk):
    campaign = """files:
  t:
    mode: strict
    tolerate: [whitespace]
    skip: [{lines: 2, reason: r}]
    known: [{lines: 3, verdict: wrong-result, reason: r}]
"""
    lines = 1, 2, wrong(3), wrong(4)
    trimmed = text(*lines).replace(" n \n", " n\n", 1)
    desk.tested(golden("t", *lines), {CAMPAIGN: campaign, OUT: trimmed})
    assert "1 tolerated, 1 skipped, 1 known" in desk.accept("--yes").out
    untouched(desk, 2, "the campaign skips it", "t:2")
    untouched(desk, 2, "lists it as known", "t:3")
    assert desk.accept("--only", "whitespace").code == 0
    assert desk.read(OUT) == text(1, 2, wrong(3), 4)


def test_a_statement_that_was_bypassed_is_not_accepted_as_silent(desk):
    files = golden("t", "\\if :on", 1, "\\endif")
    desk.write({path: f"\\getenv on ON\n{content}" for path, content in files.items()})
    desk.test("--env", "ON=false")
    untouched(desk, 1, "it did not run", "--yes", "--errors")
    assert desk.accept("--yes", "--alternative").code == 0
    assert desk.test("--env", "ON=false").code == desk.test("--env", "ON=true").code == 0


@pytest.mark.parametrize("leave", [["\\quit"], ["\\if true", "\\quit", "\\endif"]])
def test_a_test_that_skipped_itself_never_replaces_its_full_output(desk, leave):
    desk.tested(golden("t", 1, *leave, 2), {OUT: text(1, 2)})
    untouched(desk, 1, "left early", "t", "--yes", "--errors")
    untouched(desk, 1, "name the test", "--yes", "--alternative")
    assert desk.accept("t", "--yes", "--alternative").code == 0
    assert desk.read("expected/t_1.out").endswith("\\quit\n")
    assert desk.test().code == 0


def test_a_shared_file_is_written_only_if_all_its_tests_agree(desk):
    resultmap = "a:out:.*=t.out\n"
    desk.tested(THREE, {"sql/a.sql": "SELECT 5 AS n;\n", "resultmap": resultmap})
    untouched(desk, 2, "a shares this file with t, which printed something else", "--yes")
    desk.tested({"sql/a.sql": THREE["sql/t.sql"]})
    assert desk.accept("--yes").code == desk.test().code == 0


@pytest.mark.parametrize("name", ["t", "folder/t"])
def test_a_test_named_like_an_alternative_has_its_file_to_itself(desk, name):
    desk.tested(golden(name, 1), golden(f"{name}_1", wrong(2)))
    assert desk.accept("--yes").code == desk.test().code == 0


def test_no_variant_is_written_where_it_would_not_count_or_would_harm(desk):
    desk.tested(THREE, {f"expected/t_{digit}.out": THREE[OUT] for digit in range(10)})
    untouched(desk, 2, "all ten alternatives", "--yes", "--alternative")
    (desk.root / "expected/t.pg18.out").symlink_to("t.out")
    desk.test()
    untouched(desk, 2, "has no alternatives", "--yes", "--alternative")
    untouched(desk, 2, "it is a link", "--yes", "--per-version")
