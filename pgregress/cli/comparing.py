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

_HEADING = "The reference; the flags below name the target"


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
        help="That server (also PGREGRESS_REFERENCE). Without it, a private PostgreSQL.",
    ),
    flag("--reference-pg", heading=_HEADING, metavar="VERSION", help="A private one's version."),
)
capture_options = gather(
    "capture",
    _capture,
    flag("--capture", metavar="NAME", help="Save the result as the test sql/NAME.sql."),
    flag("--issue", metavar="LINK", help="With --capture: the issue that it is about."),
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
    """Run SQL files on the target and a reference server; no expected files are needed.

    A TEST is a name or glob of the suite, or the path of a .sql, .slt or .test file. Errors agree
    when their SQLSTATEs do, and rows may come in any order that the query allows.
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
    help="How many statements, of all surfaces together.",
)
@click.option("--seed", type=int, metavar="N", help="Replays a run.  [default: a new one]")
@click.option("--known", type=FILE, help="Known divergences.  [default: divergences.yaml]")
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
    """Compare generated SQL on the target and a reference server.

    Findings are shrunk and grouped; --capture saves the worst. Each statement's deadline is 10s
    unless --timeout gives another.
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
    """Call the reference's built-in functions and aggregates on both servers.

    Lists the missing and the wrong, with counts by type. It does not gate.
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
    help="When to settle for the best so far; 0 for never.",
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
    """Shrink a failure of the last run to the fewest statements that still give it.

    Name the target as you did for the run. Each trial has fresh databases on both servers.
    """
    progress = progress_display()
    past = open_run(selection, run_name)
    run, captured = reduce(past, place, seconds, options, reference, progress, capture)
    print_reduction(run.report, run.folder)
    if captured:
        _print_captured(captured)
    sys.exit(run.report.exit_code)
