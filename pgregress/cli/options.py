"""The flags that several commands share, gathered into the model's option objects."""

import os
from collections.abc import Callable
from dataclasses import fields, replace
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pgregress.cli.completion import complete_campaigns
from pgregress.model.options import EndpointSpec, RunOptions, Selection, parse_duration
from pgregress.model.plan import Mode
from pgregress.suite.locate import working_folder

if TYPE_CHECKING:
    from click.types import OptionHelpExtra

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]

_OWN = "Options"  # those of the command alone, which come first


class _Flag(click.Option):
    def __init__(self, *args: Any, heading: str, **settings: Any) -> None:
        super().__init__(*args, **settings)
        self.heading = heading

    def get_help_extra(self, ctx: click.Context) -> "OptionHelpExtra":
        extra = super().get_help_extra(ctx)
        extra.pop("range", None)  # "[x>=1]" helps nobody, and a wrong value is told the range
        return extra


def flag(*names: str, help: str, heading: str = _OWN, **settings: Any) -> Decorator:
    return click.option(*names, cls=_Flag, help=help, heading=heading, **settings)


class WithHeadings(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {_OWN: []}
        for each in self.get_params(ctx):
            if isinstance(each, click.Option) and (record := each.get_help_record(ctx)):
                heading = each.heading if isinstance(each, _Flag) else _OWN
                sections.setdefault(heading, []).append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records, col_max=26)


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


def _selection(**values: Any) -> Selection:
    """The context's `obj` is where the command was given, if not in the current folder."""
    here = click.get_current_context().obj or Path.cwd()
    selection = Selection(**values, cwd=working_folder(here))
    if selection.cwd == here:
        return selection

    def from_here(word: str) -> str:
        return os.path.normpath(here / word) if os.path.isfile(here / word) else word

    campaign = selection.campaign and from_here(selection.campaign)
    return replace(selection, campaign=campaign, tests=tuple(map(from_here, selection.tests)))


_what = partial(flag, heading="What to run")
_yours = partial(flag, heading="Your server")
_private = partial(flag, heading="A private server, without --dsn")
_database = partial(flag, heading="The test database")
_how = partial(flag, heading="How to run")
_client = partial(flag, heading="The client")
_campaign = partial(
    flag, "-c", "--campaign", metavar="NAME|PATH", shell_complete=complete_campaigns
)

# fmt: off
_SUITE = (
    _campaign(heading="What to run",
              help="schedules/NAME.yaml, a file, or the built-in bundled or postgres-18."),
    _what("--suite", type=FOLDER, metavar="DIR", help="A plain folder with sql/ and expected/."),
    _what("--schedule", "schedules", type=FILE, multiple=True,
          help="A pg_regress schedule, which orders a plain folder."),
)
_FILTERS = (
    _what("--wave", "waves", type=int, metavar="N", multiple=True, help="Only files of this wave."),
    _what("--mode", "modes", type=click.Choice([mode.value for mode in Mode], case_sensitive=False),
          metavar="MODE", multiple=True, help="Only strict, discovery or backlog files."),
    _what("--shard", type=_shard, metavar="I/N", help="Only this part of N, for a CI matrix."),
)
_STRICT = _what("--strict", is_flag=True, help="Make every selected file gate.")
_DSN = (
    _yours("--dsn", envvar="PGREGRESS_DSN", metavar="DSN",
           help="The endpoint, as a libpq URI or keywords (also PGREGRESS_DSN)."),
    _yours("--use-existing", is_flag=True, help="Run in the DSN's own database."),
    _yours("--restart-command", metavar="COMMAND", help="Restarts the endpoint when it is down."),
    _yours("--server-srcdir", metavar="DIR", help="The suite's folder as the server sees it."),
)
_SERVER = (
    _private("--pg", metavar="VERSION",
             help="Its version: 17, or 18.3; for run and gate, also 17,18 or all."),
    _private("--bindir", type=FOLDER, metavar="DIR", help="Its programs."),
    _private("--port", type=click.IntRange(0, 65535), metavar="N",
             help="Also listen on this loopback port, behind a password; 0 picks a free one."),
    _private("--set", "settings", type=_assignment, metavar="NAME=VALUE", multiple=True,
             help="A server setting."),
    _private("--preload", metavar="LIBRARY", multiple=True,
             help="Add to shared_preload_libraries."),
    _private("--config", "config_files", type=FILE, multiple=True,
             help="A file of server settings."),
    _private("--extension-dir", type=FOLDER, metavar="DIR",
             help="A built extension that is not installed."),
    _private("--valgrind", is_flag=True, help="Run it under Memcheck."),
)
_DATABASE = (
    _database("--dbname", metavar="NAME", help="Its name.  [default: regression]"),
    _database("--encoding", metavar="NAME", help="Its encoding.  [default: UTF8]"),
    _database("--locale", metavar="NAME", help="Its locale.  [default: C]"),
    _database("--load-extension", "extensions", metavar="NAME", multiple=True,
              help="Create this extension in it, with CASCADE."),
)
_RUN = (
    _how("-j", "--jobs", type=click.IntRange(1), metavar="N",
         help="The most tests to run at once."),
    _how("--serial", is_flag=True, help="Never hold two connections at once."),
    _how("--timeout", type=parse_duration, metavar="DURATION",
         help="Each statement's deadline; 0 for none.  [default: 60s]"),
    _how("--env", type=_assignment, metavar="NAME=VALUE", multiple=True,
         help="An environment variable for the tests, such as PGTZ."),
    _how("--dlpath", type=NEW_PATH, metavar="DIR", help="What the tests see as PG_LIBDIR."),
    _how("--out", type=NEW_PATH, metavar="DIR", help="Write the run here, not under .internal/."),
    _client("--client", type=click.Choice(["builtin", "psql"]), default="builtin",
            help="Run scripts with the built-in client or a real psql."),
    _client("--psql", type=FILE, help="The psql for --client psql."),
    _client("--psql-version", metavar="VERSION", help="The psql whose output to reproduce."),
    _client("--client-copy", is_flag=True,
            help="Send the suite's data files from here when a test has the server read them."),
    _client("--client-inserts", is_flag=True, help="As --client-copy, but always as INSERTs."),
)
_PAST_RUN = (
    flag("--run", "run_name", metavar="RUN", help="A run's name or folder.  [default: latest]"),
    _campaign(help="The latest run of this campaign."),
    flag("--suite", type=FOLDER, metavar="DIR", help="The latest run of this folder."),
)

allow_failure_option = _private(
    "--allow-failure", metavar="VERSION", multiple=True,
    help="Of the versions in --pg 17,18 or --pg all, one that does not gate.")
slowest_option = flag(
    "--slowest", type=click.IntRange(0), is_flag=False, flag_value=10, default=0, metavar="[N]",
    help="List the N slowest files; 10 without N.")
# fmt: on


def is_matrix(options: RunOptions, allow_failure: tuple[str, ...]) -> bool:
    versions = (options.endpoint.pg or "").strip().lower()
    return bool(allow_failure) or "," in versions or versions == "all"


def _gather(
    name: str, kind: type, *flags: Decorator, build: Callable[..., object] | None = None
) -> Decorator:
    """Adds `flags` to a command, and passes it their values as one `kind` called `name`."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def gathered(**values: Any) -> Any:
            mine = {
                each.name: values.pop(each.name) for each in fields(kind) if each.name in values
            }
            return command(**values, **{name: (build or kind)(**mine)})

        flagged: Command = gathered
        for add in reversed(flags):
            flagged = add(flagged)
        return flagged

    return decorate


# A command's own `tests` argument goes into its Selection as well.
_selecting = partial(_gather, "selection", Selection, build=_selection)
campaign_option = _selecting(_SUITE[0])
suite_options = _selecting(*_SUITE)
gate_options = _selecting(*_SUITE, *_FILTERS)
selection_options = _selecting(*_SUITE, *_FILTERS, _STRICT)
past_run_options = _selecting(*_PAST_RUN)  # which passes `run_name` too
server_options = _gather("endpoint", EndpointSpec, *_SERVER)


def run_options(command: Command) -> Command:
    """Passes `options`, a RunOptions with its endpoint."""
    with_endpoint = _gather("endpoint", EndpointSpec, *_DSN, *_SERVER, *_DATABASE)
    return with_endpoint(_gather("options", RunOptions, *_RUN)(command))
