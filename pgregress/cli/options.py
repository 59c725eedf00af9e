"""The flags that several commands share, gathered into the model's option objects."""

import functools
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from pgregress.cli.completion import complete_campaigns
from pgregress.model.options import EndpointSpec, RunOptions, Selection
from pgregress.model.plan import Mode
from pgregress.model.units import parse_duration

Command = Callable[..., Any]

FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path)
NEW_PATH = click.Path(resolve_path=True, path_type=Path)


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name.strip() and equals):
        raise ValueError(f'"{text}" is not NAME=VALUE')
    return name.strip(), value


def _shard(text: str) -> tuple[int, int]:
    index, _, count = text.partition("/")
    if not (index.isdecimal() and count.isdecimal() and 1 <= int(index) <= int(count)):
        raise ValueError(f'"{text}" is not I/N with I from 1 to N, such as 2/4')
    return int(index), int(count)


def _flag(*names: str, help: str, **settings: Any) -> Callable[[Command], Command]:
    return click.option(*names, help=help, **settings)


# fmt: off
_SUITE = (
    _flag("-c", "--campaign", metavar="NAME|PATH", shell_complete=complete_campaigns,
          help="The campaign: schedules/NAME.yaml."),
    _flag("--suite", type=FOLDER, help="A plain folder with sql/ and expected/."),
    _flag("--schedule", "schedules", type=FILE, multiple=True,
          help="A pg_regress schedule, which orders a plain folder."),
)
_FILTERS = (
    _flag("--wave", "waves", type=int, multiple=True, help="Only files of this wave."),
    _flag("--mode", "modes", type=click.Choice([mode.value for mode in Mode], case_sensitive=False),
          multiple=True, help="Only files of this mode."),
    _flag("--shard", type=_shard, metavar="I/N", help="Only this part of N, for a CI matrix."),
    _flag("--strict", is_flag=True, help="Make every selected file gate."),
)
_ENDPOINT = (
    _flag("--dsn", envvar="PGREGRESS_DSN", metavar="DSN",
          help="The endpoint, as a libpq URI or keywords (also PGREGRESS_DSN). "
               "Without it, a private PostgreSQL is started."),
    _flag("--use-existing", is_flag=True, help="Run in the DSN's own database."),
    _flag("--restart-command", metavar="COMMAND", help="Restarts the endpoint when it is down."),
    _flag("--server-srcdir", metavar="DIR", help="The suite's folder as the server sees it."),
    _flag("--dbname", metavar="NAME", help="The database to create.  [default: regression]"),
    _flag("--encoding", metavar="NAME", help="Its encoding.  [default: UTF8]"),
    _flag("--locale", metavar="NAME", help="Its locale.  [default: C]"),
    _flag("--load-extension", "extensions", metavar="NAME", multiple=True,
          help="Create this extension in it, with CASCADE."),
)
_SERVER = (
    _flag("--pg", metavar="VERSION",
          help="The private server's version: 17, or 18.3; for run and gate, also 17,18 or all."),
    _flag("--bindir", type=FOLDER, help="The private server's programs."),
    _flag("--port", type=click.IntRange(0, 65535),
          help="Also listen on this loopback port, behind a password; 0 picks a free one."),
    _flag("--set", "settings", type=_assignment, metavar="NAME=VALUE", multiple=True,
          help="A server setting."),
    _flag("--preload", metavar="LIBRARY", multiple=True, help="Add to shared_preload_libraries."),
    _flag("--config", "config_files", type=FILE, multiple=True, help="A file of server settings."),
    _flag("--extension-dir", type=FOLDER, help="A built extension that is not installed."),
    _flag("--valgrind", is_flag=True, help="Run the private server under Memcheck."),
)
_RUN = (
    _flag("-j", "--jobs", type=click.IntRange(1), help="The most tests to run at once."),
    _flag("--serial", is_flag=True, help="Never hold two connections at once."),
    _flag("--timeout", type=parse_duration, metavar="DURATION",
          help="Each statement's deadline; 0 for none.  [default: 60s]"),
    _flag("--env", type=_assignment, metavar="NAME=VALUE", multiple=True,
          help="An environment variable for the tests, such as PGTZ."),
    _flag("--dlpath", type=NEW_PATH, help="What the tests see as PG_LIBDIR."),
    _flag("--client", type=click.Choice(["builtin", "psql"]), default="builtin",
          help="Run scripts with the built-in client or a real psql."),
    _flag("--psql", type=FILE, help="The psql for --client psql."),
    _flag("--psql-version", metavar="VERSION", help="The psql whose output to reproduce."),
    _flag("--client-copy", is_flag=True,
          help="Send the suite's data files from here when a test has the server read them."),
    _flag("--client-inserts", is_flag=True, help="As --client-copy, but always as INSERTs."),
    _flag("--out", type=NEW_PATH, help="Write the run here, not under .internal/."),
)
# fmt: on

run_choice = _flag(
    "--run", "run_name", metavar="RUN", help="A run's name or folder.  [default: latest]"
)
allow_failure_option = _flag(
    "--allow-failure",
    metavar="VERSION",
    multiple=True,
    help="Of the versions in --pg 15,16,17,18 or --pg all, one that does not gate.",
)
slowest_option = _flag(
    "--slowest",
    type=click.IntRange(0),
    is_flag=False,
    flag_value=10,
    default=0,
    metavar="[N]",
    help="List the N slowest files; 10 without N.",
)


def is_matrix(options: RunOptions, allow_failure: tuple[str, ...]) -> bool:
    versions = (options.endpoint.pg or "").strip().lower()
    return bool(allow_failure) or "," in versions or versions == "all"


def _gather(
    name: str, kind: type, *flags: Callable[[Command], Command]
) -> Callable[[Command], Command]:
    """Adds `flags` to a command, and passes it their values as one `kind` called `name`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gathered(**values: Any) -> Any:
            mine = {
                each.name: values.pop(each.name) for each in fields(kind) if each.name in values
            }
            return command(**values, **{name: kind(**mine)})

        flagged: Command = gathered
        for flag in reversed(flags):
            flagged = flag(flagged)
        return flagged

    return decorate


# A command's own `tests` argument goes into its Selection as well.
campaign_option = _gather("selection", Selection, _SUITE[0])
gate_options = _gather("selection", Selection, *_SUITE, *_FILTERS[:-1])  # all but --strict
suite_options = _gather("selection", Selection, *_SUITE)
selection_options = _gather("selection", Selection, *_SUITE, *_FILTERS)
endpoint_options = _gather("endpoint", EndpointSpec, *_ENDPOINT, *_SERVER)
server_options = _gather("endpoint", EndpointSpec, *_SERVER)


def run_options(command: Command) -> Command:
    """Passes `options`, a RunOptions with its endpoint."""
    return endpoint_options(_gather("options", RunOptions, *_RUN)(command))
