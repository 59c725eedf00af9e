"""The flags of the commands that test against a reference server, and what they print alike."""

import functools
from typing import TYPE_CHECKING, Any

import click

from pgregress.cli.options import Command, flag
from pgregress.model.options import EndpointSpec
from pgregress.render import words
from pgregress.render.style import echo, paint

if TYPE_CHECKING:
    from pgregress.reference.capture import Captured

_HEADING = "The reference; the flags below name the target"


def reference_options(command: Command) -> Command:
    """Passes `reference`, an EndpointSpec."""

    @flag(
        "--reference",
        heading=_HEADING,
        envvar="PGREGRESS_REFERENCE",
        metavar="DSN",
        help="That server (also PGREGRESS_REFERENCE). Without it, a private PostgreSQL.",
    )
    @flag("--reference-pg", heading=_HEADING, metavar="VERSION", help="A private one's version.")
    @functools.wraps(command)
    def gathered(reference: str | None, reference_pg: str | None, **values: Any) -> Any:
        return command(**values, reference=EndpointSpec(dsn=reference, pg=reference_pg))

    return gathered


def capture_options(command: Command) -> Command:
    """Passes `capture`, a Capture or None."""

    @click.option("--capture", metavar="NAME", help="Save the result as the test sql/NAME.sql.")
    @click.option("--issue", metavar="LINK", help="With --capture: the issue that it is about.")
    @functools.wraps(command)
    def gathered(capture: str | None, issue: str | None, **values: Any) -> Any:
        from pgregress.reference.capture import Capture

        if capture is None and issue:
            raise click.UsageError("--issue goes with --capture")
        return command(**values, capture=None if capture is None else Capture(capture, issue or ""))

    return gathered


def print_captured(captured: "Captured") -> None:
    echo(f"\n{paint('Captured', 'bold')}: it passes on the reference and fails on the target.")
    for file in captured.files:
        echo(f"  wrote {paint(words.nearby(file))}")
    if not captured.in_campaign:
        echo("  It is in a plain folder, and in no campaign or schedule.")
