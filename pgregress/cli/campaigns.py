"""These commands look after a campaign, and none of them needs a server."""

import json
import shlex
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
from msgspec import to_builtins

from pgregress.cli.messages import print_problems, print_written
from pgregress.cli.options import (
    FOLDER,
    campaign_option,
    dry_run_option,
    source_option,
    suite_options,
)
from pgregress.model.options import Selection
from pgregress.model.plan import Mode
from pgregress.model.progress import Progress
from pgregress.render.console.progress import progress_display
from pgregress.render.style import echo, paint, plural, table
from pgregress.render.words import nearby, share
from pgregress.suite.checks import all_problems, refuse_empty, remarks
from pgregress.suite.loader import open_suite
from pgregress.suite.lock import lock_file
from pgregress.suite.upstream import checked_tag
from pgregress.workflows.init import init
from pgregress.workflows.rebase import RebaseOptions, rebase
from pgregress.workflows.setup import setup
from pgregress.workflows.status import CampaignStatus, Coverage, Tally, status


@click.command("check")
@suite_options
def check_command(selection: Selection) -> None:
    """Check the campaign, its lock file and its tests for mistakes, without a server."""
    suite = open_suite(selection, progress_display())
    campaign, problems = suite.campaign, all_problems(suite)
    if not problems:
        refuse_empty(suite, campaign.entries)
    print_problems("note", list(remarks(suite)))
    print_problems("error", problems)
    name = nearby(campaign.file or suite.directory)
    if problems:
        echo(paint(f"{name} has {plural(len(problems), 'problem')}", "bold red"), err=True)
        sys.exit(2)
    slices = sum(len(entry.slices) for entry in campaign.entries.values())
    counts = f"{plural(len(campaign.entries), 'file')}, {plural(slices, 'slice')}"
    echo(paint(f"{name} is valid: {counts}", "green"))


_STYLES = {Coverage.GATE: "green", Coverage.DISCOVERY: "yellow", Coverage.UNCOVERED: "red"}
_NUMBERS = range(1, 9)  # The columns that are set flush right.


@click.command("status")
@suite_options
@click.option(
    "--gaps", is_flag=True, help="List only the tags whose tests are all backlog or out-of-scope."
)
@click.option("--check", is_flag=True, help="Exit with 1 if there is such a tag.")
@click.option("--json", "as_json", is_flag=True, help="Print everything as JSON.")
def status_command(selection: Selection, gaps: bool, check: bool, as_json: bool) -> None:
    """Show how much of the suite is required to pass, by mode, by wave and by tag."""
    found = status(selection, Progress() if as_json else progress_display())
    if as_json:
        click.echo(json.dumps(to_builtins(found), indent=1))
    else:
        parts = [] if gaps else list(_overview(found))
        echo("\n\n".join([*parts, _gaps(found)] if gaps or check else parts))
    sys.exit(1 if check and found.gaps else 0)


def _overview(found: CampaignStatus) -> Iterator[str]:
    rows = [[mode, f"{each.files:,}", *_counts(each)] for mode, each in found.modes.items()]
    yield _table(["Mode", "files", f"{found.unit}s", "admitted", ""], rows)
    if found.waves.keys() - {"none"}:
        modes = [mode for mode in Mode if mode is not Mode.OUT_OF_SCOPE]
        rows = [
            [wave, *(f"{each.modes[mode]:,}" for mode in modes), *_counts(each)]
            for wave, each in found.waves.items()
        ]
        yield _table(["Wave", *modes, f"{found.unit}s", "admitted", ""], rows)
    if found.tags:
        rows = [
            [paint(tag), *(paint(str(len(each.files[c]) or "-"), _STYLES[c]) for c in Coverage)]
            for tag, each in found.tags.items()
        ]
        yield _table(["Tag (files)", *Coverage], rows)
    total, scope = found.total, found.in_scope
    line = f"Admitted {total.admitted:,} of {plural(total.statements, found.unit)}"
    line += f" ({share(total.admitted, total.statements)})"
    if scope != total:
        line += f"; {share(scope.admitted, scope.statements)} of the {scope.statements:,} in scope"
    yield paint(line, "bold")


def _counts(tally: Tally) -> list[str]:
    return [f"{tally.statements:,}", f"{tally.admitted:,}", share(tally.admitted, tally.statements)]


def _table(heads: list[str], rows: list[list[str]]) -> str:
    return table([[paint(head, "bold") for head in heads], *rows], right=_NUMBERS, indent="")


def _gaps(found: CampaignStatus) -> str:
    if not found.gaps:
        return "No tag is uncovered."
    rows = [
        [paint(tag, "red"), paint(file.name), file.mode, paint(file.reason)]
        for tag in found.gaps
        for file in found.files
        if tag in file.tags
    ]
    return f"{plural(len(found.gaps), 'uncovered tag')}:\n{table(rows)}"


@click.command("init")
@suite_options
@click.option(
    "--upstream",
    "tag",
    type=checked_tag,
    metavar="TAG",
    help="Use PostgreSQL's own tests at this git tag, such as REL_18_3. "
    "Add --kind isolation for its isolation specs.",
)
@source_option
@click.option(
    "--migrations",
    type=FOLDER,
    metavar="DIR",
    help="Test an application's database, built from the migrations in DIR.",
)
def init_command(
    selection: Selection, tag: str | None, source: str, migrations: Path | None
) -> None:
    """Write a campaign: the YAML file that lists a suite's tests and settings.

    The file is schedules/default.yaml, unless -c names another. In an extension's folder with a
    PGXS Makefile, each run then builds the extension and runs the Makefile's tests.
    """
    if source and not tag:
        raise click.UsageError("--from needs --upstream TAG")
    done = init(selection, tag, source, progress_display(), migrations)
    print_written(done.written)
    modes = Counter(entry.mode for entry in done.campaign.entries.values())
    counts = ", ".join(f"{count} {mode}" for mode, count in modes.items())
    echo(f"{plural(modes.total(), 'file')}: {counts}")
    print_problems("note", done.remarks)
    which = f" -c {shlex.quote(selection.campaign)}" if selection.campaign else ""
    then = f", then `pgregress admit{which} --all`" if tag else ""
    then = ", then `pgregress accept --new`" if migrations else then
    echo(paint(f"Next: `pgregress run{which}`{then}"))
    if done.extension:
        echo("Add `--extension-dir .` to test the extension without installing it.")


@click.command("setup")
@campaign_option
@source_option
def setup_command(selection: Selection, source: str) -> None:
    """Download the PostgreSQL tests that the campaign uses, and check them against the lock file.

    Other commands do this themselves when the tests are missing from .internal/.
    """
    done = setup(selection, source, progress_display())
    lock = nearby(lock_file(done.campaign_file))
    state = f"verified against {lock}" if done.verified else "not locked: run `pgregress rebase`"
    echo(paint(f"{done.tag} is in {nearby(done.directory)}: {plural(done.files, 'file')}, {state}"))


@click.command("rebase")
@campaign_option
@click.option(
    "--to", type=checked_tag, metavar="TAG", help="Move to this release of PostgreSQL's tests."
)
@source_option
@click.option(
    "--keep",
    metavar="TEST",
    multiple=True,
    help="Keep this test's line ranges, although their statements were edited.",
)
@click.option("--drop-changed", is_flag=True, help="Remove edited statements from their ranges.")
@dry_run_option
def rebase_command(selection: Selection, **flags: Any) -> None:
    """Update the campaign's line ranges and its lock file after SQL files change.

    Each range moves with its statements. If a statement in a range was itself edited, the range
    is listed and left alone, and the exit code is 2.
    """
    options = RebaseOptions(**flags)
    if options.source and not options.to:
        raise click.UsageError("--from needs --to TAG; `pgregress setup` fetches the pinned tag")
    done = rebase(selection, options, progress_display())
    for change in done.changes:
        echo(paint(change))
    for name in done.new_files:
        echo(paint(f'New file: {name}. Add it under "files".', "yellow"))
    for name in done.removed_files:
        echo(paint(f'Removed file: {name}. Take it out of "files".', "yellow"))
    print_problems("error", done.unresolved)
    print_written(done.written)
    if not done.written:
        is_current = not (options.dry_run or done.unresolved)
        echo("The lock is current." if is_current else "Nothing was written.")
    sys.exit(2 if done.unresolved else 0)
