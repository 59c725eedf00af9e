import click

from pgregress.cli.options import campaign_option, server_options
from pgregress.model.options import EndpointSpec, Selection
from pgregress.render.console.progress import progress_display
from pgregress.render.style import echo, paint, table
from pgregress.server.installations import DEFAULT_VERSION
from pgregress.workflows import server


@click.group("server")
def command() -> None:
    """List and install PostgreSQL versions; keep a server warm."""


@command.command("list")
def list_versions() -> None:
    """Show the installations that a private server can run from."""
    rows = [
        [
            paint(each.version, "bold"),
            paint(str(each.bindir)),
            "default" if each.default else "",
            paint(f"warm: {each.warm.address.uri()}", "green") if each.warm else "",
        ]
        for each in server.listing()
    ]
    nothing = f"No PostgreSQL is installed. The first run installs version {DEFAULT_VERSION}."
    echo(table(rows, indent="") if rows else nothing)


@command.command(short_help="Install versions from conda-forge.")
@click.argument("versions", nargs=-1, metavar="[VERSION]...")
def install(versions: tuple[str, ...]) -> None:
    """Install versions such as 17 or 18.3 from conda-forge, unless the machine has them."""
    for version in versions or (DEFAULT_VERSION,):
        found = server.install(version, progress_display())
        echo(paint(f"PostgreSQL {found.version} is in {found.bindir}"))


@command.command(short_help="Keep a private server warm for later runs.")
@campaign_option
@server_options
def start(selection: Selection, endpoint: EndpointSpec) -> None:
    """Keep a private server warm for later runs, and say how to connect."""
    warm = server.start(selection, endpoint, progress_display())
    address = warm.address
    rows = [["Connect", paint(f"psql '{address.uri()}'")]]
    if address.listens:
        by_port = f"PGPASSFILE={address.passfile} psql {address.uri(loopback=True)}"
        rows.append(["By port", paint(by_port)])
    rows.append(["Stop", "pgregress server stop"])
    echo(paint(f"PostgreSQL {warm.version} from {warm.bindir} is warm.", "bold"))
    echo(table(rows))


@command.command()
@click.option("--pg", metavar="VERSION", help="Only this version's.")
def stop(pg: str | None) -> None:
    """End the warm servers and remove their data."""
    lines = [paint(f"Stopped PostgreSQL {each.version}.") for each in server.stop(pg)]
    echo("\n".join(lines) or "No warm server is running.")
