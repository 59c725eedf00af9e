import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pgregress.cli.options import FILE, WithHeadings, flag, run_options, suite_options
from pgregress.cli.reference_options import capture_options, print_captured, reference_options
from pgregress.model.options import EndpointSpec, RunOptions, Selection
from pgregress.render.console.progress import progress_display
from pgregress.render.style import echo

if TYPE_CHECKING:
    from pgregress.reference.capture import Capture


@click.command("fuzz", cls=WithHeadings)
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
def command(
    surface: str,
    samples: int,
    seed: int | None,
    known: Path | None,
    capture: "Capture | None",
    selection: Selection,
    reference: EndpointSpec,
    options: RunOptions,
) -> None:
    """Compare generated SQL on the target and a reference server.

    Findings are shrunk and grouped; --capture saves the worst. Each statement's deadline is 10s
    unless --timeout gives another.
    """
    from pgregress.reference.fuzz import Sampling, fuzz
    from pgregress.reference.servers import plan_with_no_tests
    from pgregress.render.console.reference import fuzz_notes
    from pgregress.render.console.terminal import print_outcome

    sampling = Sampling.of(surface, samples, seed, known)
    progress = progress_display()
    plan = plan_with_no_tests(selection, progress)
    run, captured = fuzz(sampling, plan, options, reference, progress, capture)
    echo("\n" + fuzz_notes(run.report, f"with fuzz {surface} -n {samples} --seed {sampling.seed}"))
    print_outcome(run.report, run.folder)
    if captured:
        print_captured(captured)
    elif capture and not run.report.problems:
        echo("\nThere is no new finding to capture.")
    sys.exit(run.report.exit_code)
