import shlex
from collections import Counter

import click

from pgregress.cli.campaigns import print_problems, print_written, source_option
from pgregress.cli.options import suite_options
from pgregress.model.options import Selection
from pgregress.render.console.progress import progress_display
from pgregress.render.style import echo, paint, plural
from pgregress.suite.upstream import checked_tag
from pgregress.workflows.init import init


@click.command("init")
@suite_options
@click.option(
    "--upstream",
    "tag",
    type=checked_tag,
    metavar="TAG",
    help="Start a campaign over PostgreSQL's own tests at this tag, such as REL_18_3.",
)
@source_option
def command(selection: Selection, tag: str | None, source: str) -> None:
    """Start a suite or a campaign: schedules/default.yaml, or the one that -c names.

    The order and options come from a PGXS Makefile's REGRESS where there is one.
    """
    if source and not tag:
        raise click.UsageError("--from needs --upstream TAG")
    started = init(selection, tag, source, progress_display())
    print_written(started.written)
    modes = Counter(entry.mode for entry in started.campaign.entries.values())
    counts = ", ".join(f"{count} {mode}" for mode, count in modes.items())
    echo(f"{plural(modes.total(), 'file')}: {counts}")
    print_problems("note", started.remarks)
    which = f" -c {shlex.quote(selection.campaign)}" if selection.campaign else ""
    then = f", then `pgregress admit{which} --all`" if tag else ""
    echo(paint(f"Next: `pgregress run{which}`{then}"))
    if started.extension:
        echo("Add `--extension-dir .` to test the extension without installing it.")
