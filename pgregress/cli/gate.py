import sys

import click

from pgregress.cli.options import (
    WithHeadings,
    allow_failure_option,
    gate_options,
    is_matrix,
    run_options,
    slowest_option,
)
from pgregress.model.options import RunOptions, Selection
from pgregress.render.console.progress import progress_display
from pgregress.render.console.terminal import print_outcome
from pgregress.workflows.check import checked_plan
from pgregress.workflows.run import execute


@click.command("gate", cls=WithHeadings)
@gate_options
@run_options
@allow_failure_option
@slowest_option
def command(
    selection: Selection, options: RunOptions, allow_failure: tuple[str, ...], slowest: int
) -> None:
    """The per-commit check: validate the campaign, then run strict files and admitted slices."""
    progress = progress_display()
    plan = checked_plan(selection, progress)
    if is_matrix(options, allow_failure):
        from pgregress.cli.matrix import run_matrix

        sys.exit(run_matrix(plan, options, progress, "gate", allow_failure, slowest))
    run = execute(plan, options, progress, "gate")
    print_outcome(run.report, run.folder, slowest)
    sys.exit(run.report.exit_code)
