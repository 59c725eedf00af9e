"""This is the `compat` command.

Makefiles count on getopt's habits, such as shortened flags, so click only hands the words over.
"""

import getopt
import os
import re
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import click
from click.shell_completion import CompletionItem

from pgregress.model.errors import harness_error
from pgregress.model.options import DEFAULT_DBNAME, parse_duration
from pgregress.model.regress_flags import RegressFlags
from pgregress.psql.versions import NEWEST
from pgregress.suite.loader import find_tests
from pgregress.workflows.compat import stand_in

_FLAGS = {
    "inputdir=DIR": "Where sql/, expected/ and resultmap are.  [default: .]",
    "outputdir=DIR": "Where results/ and regression.* go.  [default: .]",
    "expecteddir=DIR": "Where to look for expected/ first.  [default: .]",
    "dlpath=DIR": "What tests see as PG_LIBDIR.",
    "bindir=DIR": "PostgreSQL's programs; if empty, those on PATH.",
    "schedule=FILE": "Run this schedule, before any TEST. Repeatable.",
    "max-connections=N": "Run a parallel group in batches of N.",
    "max-concurrent-tests=N": "Abort at a parallel group of more than N.",
    "host=HOST": "The server's host.",
    "port=PORT": "The server's port.",
    "user=USER": "The user to connect as.",
    "temp-instance=DIR": "Start a private server. DIR itself is left alone.",
    "temp-config=FILE": "Settings for that server. Repeatable.",
    "debug": "Have that server log all it can.",
    "dbname=NAMES": "DROP and create these; tests use the first.  [default: regression]",
    "create-role=NAMES": "DROP and create these roles. Repeatable.",
    "load-extension=NAME": "Create it in each database. Repeatable.",
    "encoding=NAME": "The databases' encoding, and the client's.",
    "no-locale": "Use the C locale.",
    "use-existing": "Drop and create nothing.",
    "launcher=COMMAND": "Run each test with a real psql, behind this command.",
    "client=builtin|psql": "Run every test with a real psql, not just those that need one.",
    "timeout=DURATION": "Each statement's deadline.  [default: none]",
    "config-auth=DIR": "Do nothing, as pg_regress does outside Windows.",
    "version": "Show the version and exit (also -V).",
    "help": "Show this message and exit (also -h).",
}
_HINT = 'try "pgregress compat --help"'


class _Unparsed(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.args = args
        return args

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        flags = [f"--{flag.partition('=')[0]}" for flag in _FLAGS]
        words = flags if incomplete.startswith("-") else list(find_tests(Path.cwd()))
        return [CompletionItem(word) for word in words if word.startswith(incomplete)]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Options"):
            formatter.write_dl([(f"--{flag}", text) for flag, text in _FLAGS.items()])


@click.command("compat", cls=_Unparsed, options_metavar="[OPTIONS] [TEST]...")
@click.pass_context
def compat_command(context: click.Context) -> None:
    """Stand in for pg_regress: its flags, files, TAP lines and exit codes.

    Like pg_regress, and unlike every other command, this drops the database that it is to create.
    """
    names = [re.sub("=.*", "=", flag) for flag in _FLAGS]
    try:
        pairs, tests = getopt.gnu_getopt(context.args, "hV", names)
    except getopt.GetoptError as error:
        raise harness_error(error.msg, _HINT) from None
    given: dict[str, list[str]] = {}
    for flag, value in pairs:
        given.setdefault(flag.lstrip("-"), []).append(value)

    if given.keys() & {"h", "help"}:
        click.echo(context.get_help())
    elif given.keys() & {"V", "version"}:
        click.echo(f"pg_regress (pgregress {version('pgregress')}) {NEWEST}")
    elif "config-auth" not in given:
        sys.exit(stand_in(_flags(given, tests)))


def _flags(given: dict[str, list[str]], tests: list[str]) -> RegressFlags:
    last = {flag: values[-1] for flag, values in given.items()}

    def folder(flag: str) -> Path | None:
        return Path(os.path.abspath(last[flag])) if last.get(flag) else None

    if last.get("client", "psql") not in ("builtin", "psql"):
        raise harness_error(f'--client is builtin or psql, not "{last["client"]}"')
    try:
        timeout = parse_duration(last.get("timeout", "0"))
    except ValueError as error:
        raise harness_error(str(error)) from None
    cwd = Path.cwd()
    return RegressFlags(
        cwd=cwd,
        inputdir=folder("inputdir") or cwd,
        outputdir=folder("outputdir") or cwd,
        expecteddir=folder("expecteddir"),
        dlpath=folder("dlpath"),
        bindir=folder("bindir"),
        schedules=tuple(given.get("schedule", ())),
        tests=tuple(tests),
        max_connections=_number(last.get("max-connections", "")),
        max_concurrent_tests=_number(last.get("max-concurrent-tests", "")),
        host=last.get("host"),
        port=_number(last["port"]) if "port" in last else None,
        user=last.get("user"),
        temp_instance="temp-instance" in given,
        temp_configs=tuple(given.get("temp-config", ())),
        debug="debug" in given,
        use_existing="use-existing" in given,
        dbnames=_listed([last.get("dbname", DEFAULT_DBNAME)]),
        roles=_listed(given.get("create-role", ())),
        extensions=tuple(given.get("load-extension", ())),
        encoding=last.get("encoding"),
        no_locale="no-locale" in given,
        launcher=last.get("launcher"),
        real_psql=last.get("client") == "psql" or bool(last.get("launcher")),
        timeout=timeout,
    )


def _number(text: str) -> int:
    """Read a number as pg_regress does: text that is no number is 0, which means no limit."""
    digits = re.match(r"\s*\+?([0-9]{1,9})", text)
    return int(digits[1]) if digits else 0


def _listed(values: Sequence[str]) -> tuple[str, ...]:
    return tuple(name for value in values for name in value.split(",") if name)
