import sys

import click

from pgregress.cli.options import gate_options, run_options, slowest_option
from pgregress.model.options import RunOptions, Selection
from pgregress.render.progress import progress_display
from pgregress.render.terminal import print_outcome
from pgregress.workflows.gate import gate


@click.command("gate")
@gate_options
@run_options
@slowest_option
def command(selection: Selection, options: RunOptions, slowest: int) -> None:
    """The per-commit check: validate the campaign, then run strict files and admitted slices."""
    run = gate(selection, options, progress_display())
    print_outcome(run.report, run.folder, slowest)
    sys.exit(run.report.exit_code)
