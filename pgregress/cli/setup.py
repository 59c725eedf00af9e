import click

from pgregress.cli.campaigns import source_option
from pgregress.cli.options import campaign_option
from pgregress.model.options import Selection
from pgregress.render.console.progress import progress_display
from pgregress.render.style import echo, paint, plural
from pgregress.render.words import nearby
from pgregress.suite.lock import lock_file
from pgregress.workflows.setup import setup


@click.command("setup")
@campaign_option
@source_option
def command(selection: Selection, source: str) -> None:
    """Put the pinned upstream files under .internal/, and verify them against the lock."""
    done = setup(selection, source, progress_display())
    lock = nearby(lock_file(done.campaign_file))
    state = f"verified against {lock}" if done.verified else "not locked: run `pgregress rebase`"
    echo(paint(f"{done.tag} is in {nearby(done.directory)}: {plural(done.files, 'file')}, {state}"))
