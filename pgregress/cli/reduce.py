import sys
from typing import TYPE_CHECKING

import click

from pgregress.cli.completion import complete_results
from pgregress.cli.options import WithHeadings, past_run_options, run_options
from pgregress.cli.reference_options import capture_options, print_captured, reference_options
from pgregress.model.options import EndpointSpec, RunOptions, Selection, parse_duration
from pgregress.render.console.progress import progress_display

if TYPE_CHECKING:
    from pgregress.reference.capture import Capture


@click.command("reduce", cls=WithHeadings)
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
def command(
    place: str,
    run_name: str | None,
    seconds: float,
    capture: "Capture | None",
    selection: Selection,
    reference: EndpointSpec,
    options: RunOptions,
) -> None:
    """Shrink a failure of the last run to the fewest statements that still give it.

    Name the target as you did for the run. Each trial has fresh databases on both servers.
    """
    from pgregress.reference.reduce import reduce
    from pgregress.render.console.reference import print_reduction
    from pgregress.workflows.past_runs import open_run

    progress = progress_display()
    past = open_run(selection, run_name)
    run, captured = reduce(past, place, seconds, options, reference, progress, capture)
    print_reduction(run.report, run.folder)
    if captured:
        print_captured(captured)
    sys.exit(run.report.exit_code)
