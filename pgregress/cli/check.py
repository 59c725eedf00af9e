import sys

import click

from pgregress.cli.campaigns import print_problems
from pgregress.cli.options import suite_options
from pgregress.model.options import Selection
from pgregress.render.console.progress import progress_display
from pgregress.render.style import echo, paint, plural
from pgregress.render.words import nearby
from pgregress.workflows.check import check


@click.command("check")
@suite_options
def command(selection: Selection) -> None:
    """Validate the campaign, its lock and its files. Needs no server."""
    checked = check(selection, progress_display())
    print_problems("note", checked.remarks)
    print_problems("error", checked.problems)
    campaign = checked.suite.campaign
    name = nearby(campaign.file or checked.suite.directory)
    if checked.problems:
        echo(paint(f"{name} has {plural(len(checked.problems), 'problem')}", "bold red"), err=True)
        sys.exit(2)
    slices = sum(len(entry.slices) for entry in campaign.entries.values())
    counts = f"{plural(len(campaign.entries), 'file')}, {plural(slices, 'slice')}"
    echo(paint(f"{name} is valid: {counts}", "green"))
