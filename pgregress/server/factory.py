"""This module opens the server that the user's options ask for."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from pgregress.host.exceptions import problems_of
from pgregress.model.errors import HarnessError, harness_error
from pgregress.model.options import DEFAULT_DBNAME, Heading, Options, option_rows
from pgregress.model.progress import Progress
from pgregress.script.effects import NAME_BYTES
from pgregress.server.base import Server
from pgregress.server.private.recipe import Recipe
from pgregress.server.private.server import PrivateServer
from pgregress.wire.errors import WireError


@contextmanager
def open_server(
    flags: Options, progress: Progress, campaign: Options | None = None, snapshot: str | None = None
) -> Iterator[Server]:
    """Yield the DSN's server, or else a new private one.

    A private server is only launched, from `snapshot` if that is cached, so that the caller can
    get on with its imports while it starts.
    """
    check_flags(flags)
    campaign = campaign or Options()
    options = flags.over(campaign)
    if len(os.fsencode(options.dbname or "")) > NAME_BYTES:
        raise harness_error(f'database name "{options.dbname}" is longer than {NAME_BYTES} bytes')
    try:
        with ExitStack() as stack:
            if options.dsn:
                from pgregress.server.remote.server import RemoteServer  # It loads psycopg.

                yield RemoteServer(options, progress, campaign.dbname or DEFAULT_DBNAME)
            else:
                server = PrivateServer(Recipe.of(options, progress), progress, stack)
                server.launch_early(snapshot)
                yield server
    except WireError as error:
        raise HarnessError(*problems_of(error)) from None


def check_flags(flags: Options) -> None:
    """Refuse flags that would do nothing. Unlike a campaign's keys, they are for one server."""
    if flags.dsn is not None and not flags.dsn.strip():
        # An unset shell variable gives this. Passing on a private server would prove nothing.
        raise harness_error("the DSN is empty", "name a server, or leave --dsn out")
    if flags.dsn:
        if given := _given(flags, Heading.PRIVATE):
            raise harness_error(
                f"{given} can only set up a private server, but a DSN names the endpoint",
                f"leave out {given}, or else --dsn and PGREGRESS_DSN",
            )
    elif given := _given(flags, Heading.DSN):
        raise harness_error(
            f"{given} can only be used with a server of yours", "name it with --dsn"
        )
    else:
        check_platform()


def check_platform() -> None:
    if sys.platform == "win32":
        raise harness_error("there is no private server on Windows", "name a server with --dsn")


def _given(flags: Options, heading: Heading) -> str:
    rows = (row for row in option_rows() if row.option.heading is heading)
    return ", ".join(row.flags[-1] for row in rows if row.name in flags.given())
