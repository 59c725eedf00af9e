"""These commands manage PostgreSQL versions, and the server that is kept for psql."""

import click

from pgregress.cli.options import campaign_option, server_options
from pgregress.model.options import Options, Selection
from pgregress.render.console.progress import progress_display
from pgregress.render.style import echo, paint, table
from pgregress.server.installations import DEFAULT_VERSION
from pgregress.workflows import server


@click.group("server")
def server_command() -> None:
    """List and install PostgreSQL versions; keep a server running."""


@server_command.command("list")
def list_versions() -> None:
    """Show the installations that a private server can run from."""
    rows = [
        [
            paint(each.version, "bold"),
            paint(str(each.bindir)),
            "default" if each.default else "",
            paint(f"running: {each.kept.address.uri(each.kept.dbname)}", "green")
            if each.kept
            else "",
        ]
        for each in server.listing()
    ]
    nothing = f"No PostgreSQL is installed. The first run installs version {DEFAULT_VERSION}."
    echo(table(rows, indent="") if rows else nothing)


@server_command.command(short_help="Install versions from conda-forge.")
@click.argument("versions", nargs=-1, metavar="[VERSION]...")
def install(versions: tuple[str, ...]) -> None:
    """Install versions such as 17 or 18.3 from conda-forge, unless the machine has them."""
    for version in versions or (DEFAULT_VERSION,):
        found = server.install(version, progress_display())
        echo(paint(f"PostgreSQL {found.version} is in {found.bindir}"))


@server_command.command(short_help="Start a private server to try SQL on.")
@campaign_option
@server_options
def start(selection: Selection, options: Options) -> None:
    """Start a private server that stays, set up as a run's would be, and say how to connect."""
    kept = server.start(selection, options, progress_display())
    address = kept.address
    rows = [["Connect", paint(f"psql '{address.uri(kept.dbname)}'")]]
    if address.listens:
        by_port = f"PGPASSFILE={address.passfile} psql {address.uri(kept.dbname, loopback=True)}"
        rows.append(["By port", paint(by_port)])
    rows.append(["Stop", "pgregress server stop"])
    echo(paint(f"PostgreSQL {kept.version} from {kept.bindir} is running.", "bold"))
    echo(table(rows))


@server_command.command()
@click.option("--pg", metavar="VERSION", help="Only this version's.")
def stop(pg: str | None) -> None:
    """End the servers that `start` began, and remove their data."""
    lines = [paint(f"Stopped PostgreSQL {each.version}.") for each in server.stop(pg)]
    echo("\n".join(lines) or "No kept server is running.")


COMMANDS = [server_command]
