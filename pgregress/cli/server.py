"""These commands manage PostgreSQL versions, and the server that is kept for psql."""

from pathlib import Path

import click

from pgregress.cli.options import campaign_option, server_options
from pgregress.host.installations import (
    DEFAULT_VERSION,
    choose_installation,
    default_installation,
    installed,
    is_version,
)
from pgregress.model.options import Options, Selection
from pgregress.render.console.progress import progress_display
from pgregress.render.style import echo, paint, table
from pgregress.server.factory import check_platform
from pgregress.server.private.kept import (
    KeptServer,
    kept_servers,
    stop_kept_server,
)
from pgregress.server.private.temp_folders import sweep
from pgregress.suite.planning import plan_with_no_tests
from pgregress.workflows.databases import keep_server


@click.group("server")
def server_command() -> None:
    """List, install, start and stop private PostgreSQL servers."""


@server_command.command("list", short_help="List the PostgreSQL versions on this machine.")
def list_versions() -> None:
    """List the PostgreSQL versions on this machine, and show which one is the default."""
    check_platform()
    kept = {Path(server.bindir).resolve(): server for server in kept_servers()}
    default = default_installation()
    rows = [
        _row(each.version, each.bindir, each == default, kept.pop(each.bindir.resolve(), None))
        for each in installed()
    ]
    rows += (_row(server.version, bindir, False, server) for bindir, server in kept.items())
    nothing = f"No PostgreSQL is installed. The first run installs version {DEFAULT_VERSION}."
    echo(table(rows, indent="") if rows else nothing)


def _row(version: str, bindir: Path, is_default: bool, kept: KeptServer | None) -> list[str]:
    running = paint(f"running: {kept.address.uri(kept.dbname)}", "green") if kept else ""
    return [paint(version, "bold"), paint(str(bindir)), "default" if is_default else "", running]


@server_command.command(short_help="Install versions from conda-forge.")
@click.argument("versions", nargs=-1, metavar="[VERSION]...")
def install(versions: tuple[str, ...]) -> None:
    """Install versions such as 17 or 18.3 from conda-forge, unless the machine has them."""
    check_platform()
    for version in versions or (DEFAULT_VERSION,):
        found = choose_installation(None, version, progress_display())
        echo(paint(f"PostgreSQL {found.version} is in {found.bindir}"))


@server_command.command(short_help="Start a private server to try SQL on.")
@campaign_option
@server_options
def start(selection: Selection, options: Options) -> None:
    """Start a private server with the campaign's settings and migrations, and leave it running."""
    check_platform()
    progress = progress_display()
    kept = keep_server(plan_with_no_tests(selection, progress), options, progress)
    address = kept.address
    rows = [["Connect", paint(f"psql '{address.uri(kept.dbname)}'")]]
    if address.listens:
        by_port = f"PGPASSFILE={address.passfile} psql {address.uri(kept.dbname, loopback=True)}"
        rows.append(["By port", paint(by_port)])
    rows.append(["Stop", "pgregress server stop"])
    echo(paint(f"PostgreSQL {kept.version} from {kept.bindir} is running.", "bold"))
    echo(table(rows))


@server_command.command(short_help="Stop the servers that were left running.")
@click.option("--pg", metavar="VERSION", help="Stop only this version's server.")
def stop(pg: str | None) -> None:
    """Stop the servers that `server start` or --keep left running, and delete their data."""
    check_platform()
    chosen = [each for each in kept_servers() if not pg or is_version(each.version, pg)]
    for server in chosen:
        stop_kept_server(server)
    sweep()
    lines = [paint(f"Stopped PostgreSQL {each.version}.") for each in chosen]
    echo("\n".join(lines) or "No kept server is running.")
