"""These commands test the target against a reference server."""

import sys
from pathlib import Path

import click

from pgregress.cli.completion import complete_results, complete_tests
from pgregress.cli.options import (
    FILE,
    RunCommand,
    flag,
    gather,
    past_run_options,
    run_options,
    selection_options,
    suite_options,
)
from pgregress.model.options import Options, Selection, parse_duration
from pgregress.reference.capture import Capture, Captured
from pgregress.reference.compare import compare, plan_comparison
from pgregress.reference.functions import check_functions
from pgregress.reference.fuzz import Sampling, fuzz
from pgregress.reference.reduce import reduce
from pgregress.render import words
from pgregress.render.console.progress import progress_display
from pgregress.render.console.reference import fuzz_notes, print_functions, print_reduction
from pgregress.render.console.summary import print_outcome
from pgregress.render.style import echo, paint
from pgregress.suite.planning import plan_with_no_tests
from pgregress.workflows.past_runs import open_run

_HEADING = "The reference server (the other flags describe the server under test)"


def _reference(reference: str | None, reference_pg: str | None) -> Options:
    return Options(dsn=reference, pg=reference_pg)


def _capture(capture: str | None, issue: str | None) -> Capture | None:
    if capture is None and issue:
        raise click.UsageError("--issue goes with --capture")
    return None if capture is None else Capture(capture, issue or "")


reference_options = gather(
    "reference",
    _reference,
    flag(
        "--reference",
        heading=_HEADING,
        envvar="PGREGRESS_REFERENCE",
        metavar="DSN",
        help="Compare with this server (also PGREGRESS_REFERENCE).  [default: a private one]",
    ),
    flag(
        "--reference-pg",
        heading=_HEADING,
        metavar="VERSION",
        help="Compare with a private PostgreSQL of this version.",
    ),
)
capture_options = gather(
    "capture",
    _capture,
    flag("--capture", metavar="NAME", help="Save the result as the test sql/NAME.sql."),
    flag("--issue", metavar="LINK", help="With --capture, record a link to the bug report."),
)


def _print_captured(captured: Captured) -> None:
    echo(f"\n{paint('Captured', 'bold')}: it passes on the reference and fails on the target.")
    for file in captured.files:
        echo(f"  wrote {paint(words.nearby(file))}")
    if not captured.in_campaign:
        echo("  It is in a plain folder, and in no campaign or schedule.")


@click.command("compare", cls=RunCommand)
@click.argument("tests", nargs=-1, metavar="[TEST]...", shell_complete=complete_tests)
@selection_options
@reference_options
@run_options
def compare_command(selection: Selection, reference: Options, options: Options) -> None:
    """Run SQL files on your server and on a reference PostgreSQL, and compare the results.

    No expected files are needed. A TEST is a test's name, a glob, or the path of a .sql, .slt or
    .test file. Two errors agree if they have the same SQLSTATE, and rows may come in any order
    that the query allows.
    """
    progress = progress_display()
    run = compare(plan_comparison(selection, progress), options, reference, progress)
    print_outcome(run.report, run.folder)
    sys.exit(run.report.exit_code)


@click.command("fuzz", cls=RunCommand)
@click.argument(
    "surface",
    type=click.Choice(["select", "prepared", "dml", "all"], case_sensitive=False),
    default="all",
)
@flag(
    "-n",
    "--samples",
    type=click.IntRange(1),
    metavar="N",
    default=3000,
    show_default=True,
    help="How many statements to generate in all.",
)
@click.option(
    "--seed", type=int, metavar="N", help="Repeat the run that had this seed.  [default: random]"
)
@click.option(
    "--known",
    type=FILE,
    help="The list of differences that you accept.  [default: divergences.yaml]",
)
@capture_options
@suite_options
@reference_options
@run_options
def fuzz_command(
    surface: str,
    samples: int,
    seed: int | None,
    known: Path | None,
    capture: Capture | None,
    selection: Selection,
    reference: Options,
    options: Options,
) -> None:
    """Run generated SQL on your server and on a reference PostgreSQL, and compare the results.

    Statements that differ are shrunk and grouped, and --capture saves the worst as a test. The
    default --timeout is 10s here.
    """
    sampling = Sampling.of(surface, samples, seed, known)
    progress = progress_display()
    plan = plan_with_no_tests(selection, progress)
    run, captured = fuzz(sampling, plan, options, reference, progress, capture)
    echo("\n" + fuzz_notes(run.report, f"with fuzz {surface} -n {samples} --seed {sampling.seed}"))
    print_outcome(run.report, run.folder)
    if captured:
        _print_captured(captured)
    elif capture and not run.report.problems:
        echo("\nThere is no new finding to capture.")
    sys.exit(run.report.exit_code)


@click.command("functions", cls=RunCommand)
@suite_options
@reference_options
@run_options
def functions_command(selection: Selection, reference: Options, options: Options) -> None:
    """Call PostgreSQL's built-in functions on your server and on a reference PostgreSQL.

    Functions that are missing or give wrong answers are listed, but do not fail the run.
    """
    progress = progress_display()
    run = check_functions(plan_with_no_tests(selection, progress), options, reference, progress)
    print_functions(run.report, run.folder)
    sys.exit(run.report.exit_code)


@click.command("reduce", cls=RunCommand)
@click.argument("place", metavar="TEST:LINE", shell_complete=complete_results)
@past_run_options
@click.option(
    "--time-limit",
    "seconds",
    type=parse_duration,
    metavar="DURATION",
    default="50s",
    show_default=True,
    help="Stop after this long with the shortest script so far, or 0 for no limit.",
)
@capture_options
@reference_options
@run_options
def reduce_command(
    place: str,
    run_name: str | None,
    seconds: float,
    capture: Capture | None,
    selection: Selection,
    reference: Options,
    options: Options,
) -> None:
    """Shrink a failure of the last run to the fewest statements that reproduce it.

    Give the same server flags as for that run. Each attempt runs in a fresh database, on your
    server and on a reference PostgreSQL.
    """
    progress = progress_display()
    past = open_run(selection, run_name)
    run, captured = reduce(past, place, seconds, options, reference, progress, capture)
    print_reduction(run.report, run.folder)
    if captured:
        _print_captured(captured)
    sys.exit(run.report.exit_code)
