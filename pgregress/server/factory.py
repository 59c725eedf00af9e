"""From what the user asked for to an endpoint."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from pgregress.host.exceptions import problems_of
from pgregress.model.errors import HarnessError, harness_error
from pgregress.model.options import DEFAULT_DBNAME, EndpointSpec
from pgregress.model.progress import Progress
from pgregress.server.admin import NAME_BYTES
from pgregress.server.base import Endpoint
from pgregress.wire.errors import WireError

_PRIVATE_FLAGS = {
    "bindir": "--bindir",
    "pg": "--pg",
    "port": "--port",
    "settings": "--set",
    "preload": "--preload",
    "config_files": "--config",
    "extension_dir": "--extension-dir",
    "valgrind": "--valgrind",
}
_DSN_FLAGS = {
    "use_existing": "--use-existing",
    "restart_command": "--restart-command",
    "server_srcdir": "--server-srcdir",
}
_NO_CAMPAIGN = EndpointSpec()


@contextmanager
def open_endpoint(
    flags: EndpointSpec,
    progress: Progress,
    campaign: EndpointSpec = _NO_CAMPAIGN,
    snapshot: str | None = None,
) -> Iterator[Endpoint]:
    """The DSN's server, else the warm one if it is free, else a new private one.

    A private server is only launched, from `snapshot` if that is cached: the caller can get on
    with its imports while it starts.
    """
    check_flags(flags)
    spec = flags.over(campaign)
    if len(os.fsencode(spec.dbname or "")) > NAME_BYTES:
        raise harness_error(f'database name "{spec.dbname}" is longer than {NAME_BYTES} bytes')
    try:
        with _opened(spec, progress, campaign.dbname or DEFAULT_DBNAME, snapshot) as endpoint:
            yield endpoint
    except WireError as error:
        raise HarnessError(*problems_of(error)) from None


@contextmanager
def _opened(
    spec: EndpointSpec, progress: Progress, usual_dbname: str, snapshot: str | None
) -> Iterator[Endpoint]:
    if spec.dsn:
        from pgregress.server.remote.server import RemoteEndpoint

        yield RemoteEndpoint(spec, progress, usual_dbname)
        return

    from pgregress.server.private.kept import borrowed_warm_server
    from pgregress.server.private.recipe import Recipe
    from pgregress.server.private.server import OwnEndpoint

    recipe = Recipe.of(spec, progress)
    # A snapshot saves more time than a warm server does, and needs a cluster of its own.
    with nullcontext() if snapshot else borrowed_warm_server(recipe, progress) as warm:
        if warm:
            yield warm
            return
    with OwnEndpoint.launched(recipe, progress, snapshot) as own:
        yield own


def check_flags(flags: EndpointSpec) -> None:
    """Refuses flags that would do nothing. A campaign's keys serve both kinds of endpoint."""
    if flags.dsn is not None and not flags.dsn.strip():
        # From an unset shell variable, say. Passing on a private server would prove nothing.
        raise harness_error("the DSN is empty", "name a server, or leave --dsn out")
    if flags.dsn:
        if given := _given(flags, _PRIVATE_FLAGS):
            raise harness_error(
                f"{given} can only set up a private server, but a DSN names the endpoint",
                f"leave out {given}, or else --dsn and PGREGRESS_DSN",
            )
    elif given := _given(flags, _DSN_FLAGS):
        raise harness_error(
            f"{given} can only be used with a server of yours", "name it with --dsn"
        )
    else:
        check_platform()


def check_platform() -> None:
    if sys.platform == "win32":
        raise harness_error("there is no private server on Windows", "name a server with --dsn")


def _given(flags: EndpointSpec, names: dict[str, str]) -> str:
    return ", ".join(
        flag for key, flag in names.items() if getattr(flags, key) is not getattr(_NO_CAMPAIGN, key)
    )
