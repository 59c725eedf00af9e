"""This module defines the flags that several commands share, and gathers their values."""

import os
from collections.abc import Callable
from functools import partial, wraps
from inspect import signature
from pathlib import Path
from typing import Any

import click
from click.types import OptionHelpExtra
from msgspec.structs import replace

from pgregress.cli.completion import complete_campaigns
from pgregress.kinds.registry import KINDS
from pgregress.model.errors import Problem
from pgregress.model.options import Heading, OptionRow, Options, PathType, Selection, option_rows
from pgregress.model.plan import Mode
from pgregress.runs.folder import invalidate, invalidating
from pgregress.suite.locate import working_folder

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]

_OWN = "Options"  # The heading of a command's own flags, which come first.


class _Flag(click.Option):
    def __init__(self, *args: Any, heading: str, **settings: Any) -> None:
        super().__init__(*args, **settings)
        self.heading = heading

    def get_help_extra(self, ctx: click.Context) -> OptionHelpExtra:
        extra = super().get_help_extra(ctx)
        extra.pop("range", None)  # "[x>=1]" helps nobody, and the error for a wrong value has it.
        return extra


def flag(*names: str, help: str, heading: str = _OWN, **settings: Any) -> Decorator:
    return click.option(*names, cls=_Flag, help=help, heading=heading, **settings)


class RunCommand(click.Command):
    """A RunCommand runs tests. Its flags have headings, and its errors invalidate --out."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        typed = list(args)
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            lenient = self.make_context(
                "", typed, resilient_parsing=True, ignore_unknown_options=True
            )
            if out := lenient.params.get("out"):
                invalidate(out, [Problem(error.format_message())])
            raise

    def invoke(self, ctx: click.Context) -> object:
        with invalidating(ctx.params["out"]):
            return super().invoke(ctx)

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
_PATHS = {PathType.FOLDER: FOLDER, PathType.FILE: FILE, PathType.NEW: NEW_PATH}


def _shard(text: str) -> tuple[int, int]:
    index, _, count = text.partition("/")
    if not (index.isdecimal() and count.isdecimal() and 1 <= int(index) <= int(count)):
        raise ValueError(f'"{text}" is not I/N with I from 1 to N, such as 2/4')
    return int(index), int(count)


def _kind(text: str) -> str:
    if text.lower() not in KINDS:
        raise ValueError(f'"{text}" is not a kind of test; use one of: {", ".join(KINDS)}')
    return text.lower()


def _selection(**values: Any) -> Selection:
    """Return what the flags select. The API and pytest give their folder as the context's obj."""
    context = click.get_current_context()
    here, params = context.obj or Path.cwd(), context.params
    flags = {row.name: params[row.name] for row in option_rows() if row.name in params}
    options = Options(**flags) if "bindir" in flags else None
    selection = Selection(**values, cwd=working_folder(here), flags=options)
    if selection.cwd == here:
        return selection

    def from_here(word: str) -> str:
        return os.path.normpath(here / word) if os.path.isfile(here / word) else word

    campaign = selection.campaign and from_here(selection.campaign)
    return replace(selection, campaign=campaign, tests=tuple(map(from_here, selection.tests)))


_what = partial(flag, heading="What to run")
_campaign = partial(
    flag, "-c", "--campaign", metavar="NAME|PATH", shell_complete=complete_campaigns
)

# fmt: off
_SUITE = (
    _campaign(heading="What to run",
              help="The campaign: schedules/NAME.yaml or a path. Built in: bundled, postgres-18."),
    _what("--suite", type=FOLDER, metavar="DIR",
          help="A folder with sql/ and expected/, to use without a campaign."),
    _what("--kind", "kinds", type=_kind, metavar="KIND", multiple=True,
          help=f"Only tests of this kind: {', '.join(KINDS)}."),
    _what("--schedule", "schedules", type=FILE, multiple=True,
          help="Take the tests and their order from this pg_regress schedule."),
)
_FILTERS = (
    _what("--wave", "waves", type=int, metavar="N", multiple=True,
          help="Only tests that the campaign puts in wave N."),
    _what("--mode", "modes", type=click.Choice([mode.value for mode in Mode], case_sensitive=False),
          metavar="MODE", multiple=True,
          help="Only tests with this mode: strict, discovery or backlog."),
    _what("--shard", type=_shard, metavar="I/N",
          help="Split the tests into N parts; run part I."),
)
_STRICT = _what("--strict", is_flag=True, help="Require every selected test to pass.")
_PAST_RUN = (
    flag("--run", "run_name", metavar="RUN",
         help="The run to read, by name or folder.  [default: latest]"),
    _campaign(help="Read the latest run of this campaign."),
    flag("--suite", type=FOLDER, metavar="DIR", help="Read the latest run of this folder."),
)

allow_failure_option = flag(
    "--allow-failure", metavar="VERSION", multiple=True, heading=Heading.PRIVATE,
    help="With several versions in --pg, let this one fail.")
slowest_option = flag(
    "--slowest", type=click.IntRange(0), is_flag=False, flag_value=10, default=0, metavar="[N]",
    help="List the N slowest tests, or the 10 slowest.")
# fmt: on


def _source(_context: click.Context, _option: click.Parameter, text: str | None) -> str:
    """Resolve a path from the current folder, and leave a URL as it is."""
    return str(Path(text).resolve()) if text and Path(text).exists() else text or ""


source_option = click.option(
    "--from",
    "source",
    metavar="URL|TARBALL|CHECKOUT",
    callback=_source,
    help="Take PostgreSQL's tests from this git URL, release tarball or checkout.",
)
dry_run_option = click.option(
    "--dry-run", is_flag=True, help="Show what would change, and write nothing."
)


def _flag_of(row: OptionRow) -> Decorator:
    """Return the flag for one row of the table of options."""
    parse = row.option.parse
    settings: dict[str, Any] = {"is_flag": True}
    if row.metavar:
        kind = _PATHS[parse] if isinstance(parse, PathType) else parse
        settings = {"type": kind, "metavar": row.metavar, "multiple": row.repeats}
    heading, variable = row.option.heading, row.option.variable
    return flag(
        *row.flags, row.name, help=row.option.help, heading=heading, envvar=variable, **settings
    )


def gather(name: str, kind: Command, *flags: Decorator, build: Command | None = None) -> Decorator:
    """Add `flags` to a command, and pass it one argument, `name`, that is made of their values.

    The values that `kind` has parameters for are given to `build`, or else to `kind` itself.
    """

    def decorate(command: Command) -> Command:
        @wraps(command)
        def gathered(**values: Any) -> Any:
            mine = {key: values.pop(key) for key in signature(kind).parameters if key in values}
            return command(**values, **{name: (build or kind)(**mine)})

        flagged: Command = gathered
        for add in reversed(flags):
            flagged = add(flagged)
        return flagged

    return decorate


# A command's own `tests` argument goes into its Selection as well.
_selecting = partial(gather, "selection", Selection, build=_selection)
campaign_option = _selecting(_SUITE[0])
suite_options = _selecting(*_SUITE)
gate_options = _selecting(*_SUITE, *_FILTERS)
selection_options = _selecting(*_SUITE, *_FILTERS, _STRICT)
past_run_options = _selecting(*_PAST_RUN)  # This passes `run_name` too.
run_options = gather("options", Options, *map(_flag_of, option_rows()))
server_options = gather(
    "options", Options, *(_flag_of(r) for r in option_rows() if r.option.heading is Heading.PRIVATE)
)
