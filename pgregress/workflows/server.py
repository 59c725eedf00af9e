"""PostgreSQL versions, and the servers that are kept kept."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from pgregress.model.options import Options, Selection
from pgregress.model.progress import Progress
from pgregress.server.base import Database, LeaseRequest
from pgregress.server.factory import check_platform, open_server
from pgregress.server.installations import (
    Installation,
    choose_installation,
    default_installation,
    installed,
    is_version,
)
from pgregress.server.private.kept import (
    KeptServer,
    kept_servers,
    start_kept_server,
    stop_kept_server,
)
from pgregress.server.private.recipe import Recipe
from pgregress.server.private.temp_folders import sweep
from pgregress.suite.locate import campaign_in
from pgregress.suite.planning import plan_run


@dataclass(frozen=True, slots=True)
class Listed:
    version: str
    bindir: Path
    default: bool  # what a run gets when neither a flag nor its campaign chooses
    kept: KeptServer | None


def listing() -> list[Listed]:
    """The installations that were found, then those of other kept servers."""
    check_platform()
    kept = {Path(server.bindir).resolve(): server for server in kept_servers()}
    default = default_installation()
    found = [
        Listed(each.version, each.bindir, each == default, kept.pop(each.bindir.resolve(), None))
        for each in installed()
    ]
    return found + [Listed(each.version, bindir, False, each) for bindir, each in kept.items()]


def install(version: str, progress: Progress) -> Installation:
    """Does nothing if the machine has that version."""
    check_platform()
    return choose_installation(None, version, progress)


def start(selection: Selection, flags: Options, progress: Progress) -> KeptServer:
    """Starts the server that a run with these flags and this campaign would want."""
    check_platform()
    if selection.campaign is not None or campaign_in(selection.cwd, "default"):
        flags = flags.over(plan_run(selection, progress).options)
    return start_kept_server(Recipe.of(flags, progress), progress)


@contextmanager
def private_database(flags: Options, campaign: Options | None) -> Iterator[Database]:
    """What a run would get on a private server, even if `flags` send runs to a DSN."""
    flags = replace(flags, dsn=None, use_existing=False, restart_command=None, server_srcdir=None)
    with open_server(flags, Progress(), campaign) as server, server.lease(LeaseRequest()) as lease:
        yield lease.database


def stop(version: str | None) -> list[KeptServer]:
    """Stops those of `version`, or all."""
    check_platform()
    chosen = [each for each in kept_servers() if not version or is_version(each.version, version)]
    for server in chosen:
        stop_kept_server(server)
    sweep()
    return chosen
