import sys
from typing import Any

import click

from pgregress.cli.campaigns import dry_run_option, print_problems, print_written, source_option
from pgregress.cli.options import campaign_option
from pgregress.model.options import Selection
from pgregress.render.console.progress import progress_display
from pgregress.render.style import echo, paint
from pgregress.suite.upstream import checked_tag
from pgregress.workflows.rebase import RebaseOptions, rebase


@click.command("rebase")
@campaign_option
@click.option("--to", type=checked_tag, metavar="TAG", help="Move to this upstream release.")
@source_option
@click.option(
    "--keep",
    metavar="TEST",
    multiple=True,
    help="Lock this test's changed ranges as they stand: its statements were edited in place.",
)
@click.option(
    "--drop-changed", is_flag=True, help="Take statements that changed out of their ranges."
)
@dry_run_option
def command(selection: Selection, **wishes: Any) -> None:
    """Write the lock, and move ranges to follow their statements.

    A range whose statements changed is listed and left alone, and the exit code is 2.
    """
    options = RebaseOptions(**wishes)
    if options.source and not options.to:
        raise click.UsageError("--from needs --to TAG; `pgregress setup` fetches the pinned tag")
    done = rebase(selection, options, progress_display())
    for change in done.changes:
        echo(paint(change))
    for name in done.new_files:
        echo(paint(f'New file: {name}. Add it under "files".', "yellow"))
    for name in done.removed_files:
        echo(paint(f'Removed file: {name}. Take it out of "files".', "yellow"))
    print_problems("error", done.unresolved)
    print_written(done.written)
    if not done.written:
        echo(
            "Nothing was written." if options.dry_run or done.unresolved else "The lock is current."
        )
    sys.exit(2 if done.unresolved else 0)
