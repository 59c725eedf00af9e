"""This module completes the names of tests and campaigns. It never fetches or prints errors."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pgregress.host.make import pgxs_makefile
from pgregress.model.errors import HarnessError
from pgregress.model.options import Selection
from pgregress.suite.campaign import Campaign
from pgregress.suite.loader import find_tests, read_campaign
from pgregress.suite.locate import BUNDLED, KNOWN_UPSTREAM, campaign_names, locate, working_folder

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem


def complete_tests(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    """Offer the tests of the suite that the flags typed so far choose."""
    return _starting(typed, lambda: _suite_tests(context))


def complete_results(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    """Offer the tests of the run that the command would read, or else of the suite."""
    return _starting(typed, lambda: _run_tests(context)) or complete_tests(context, _, typed)


def complete_campaigns(context: click.Context, _: object, typed: str) -> list["CompletionItem"]:
    from click.shell_completion import CompletionItem  # `run` does without it.

    built_in = BUNDLED, KNOWN_UPSTREAM
    names = _starting(typed, lambda: [*campaign_names(_selection(context).cwd), *built_in])
    return [*map(CompletionItem, names)] or [CompletionItem(typed, type="file")]


def _starting(typed: str, names: Callable[[], Iterable[str]]) -> list[str]:
    with suppress(HarnessError, OSError):
        return sorted({name for name in names() if name.startswith(typed) and name.isprintable()})
    return []


def _suite_tests(context: click.Context) -> list[str]:
    location = locate(_selection(context))
    campaign = read_campaign(location.campaign_file)[0] if location.campaign_file else Campaign()
    folders = [] if campaign.upstream else [location.base / campaign.suite]
    if pgxs_makefile(location.base):  # Completion runs nothing, so it guesses at --inputdir.
        folders.append(location.base / "test")
    return [*campaign.entries, *(name for folder in folders for name in find_tests(folder))]


def _run_tests(context: click.Context) -> list[str]:
    from pgregress.workflows.past_runs import open_run  # `run` does without it.

    run = open_run(_selection(context), context.params.get("run_name"))
    return [file.name for file in run.report.files]


def _selection(context: click.Context) -> Selection:
    flags, cwd = context.params, working_folder(Path.cwd())
    return Selection(campaign=flags.get("campaign"), suite=flags.get("suite"), cwd=cwd)
