import json
import sys
from collections.abc import Iterator
from dataclasses import asdict

import click

from pgregress.cli.options import suite_options
from pgregress.model.options import Selection
from pgregress.model.plan import Mode
from pgregress.model.progress import Progress
from pgregress.render.console.progress import progress_display
from pgregress.render.style import echo, paint, plural, table
from pgregress.render.words import share
from pgregress.workflows.status import Coverage, Status, Tally, status

_STYLES = {Coverage.GATE: "green", Coverage.DISCOVERY: "yellow", Coverage.UNCOVERED: "red"}
_NUMBERS = range(1, 9)


@click.command("status")
@suite_options
@click.option("--gaps", is_flag=True, help="List only the tags that no running file covers.")
@click.option("--check", is_flag=True, help="Exit with 1 if there is such a tag.")
@click.option("--json", "as_json", is_flag=True, help="Print everything as JSON.")
def command(selection: Selection, gaps: bool, check: bool, as_json: bool) -> None:
    """Show the campaign's coverage: files by mode and wave, admitted statements, and tags."""
    found = status(selection, Progress() if as_json else progress_display())
    if as_json:
        click.echo(json.dumps(asdict(found), indent=1))
    else:
        parts = [] if gaps else list(_overview(found))
        echo("\n\n".join([*parts, _gaps(found)] if gaps or check else parts))
    sys.exit(1 if check and found.gaps else 0)


def _overview(found: Status) -> Iterator[str]:
    rows = [[mode, f"{each.files:,}", *_counts(each)] for mode, each in found.modes.items()]
    yield _table(["Mode", "files", "statements", "admitted", ""], rows)
    if found.waves.keys() - {"none"}:
        modes = [mode for mode in Mode if mode is not Mode.OUT_OF_SCOPE]
        rows = [
            [wave, *(f"{each.modes[mode]:,}" for mode in modes), *_counts(each)]
            for wave, each in found.waves.items()
        ]
        yield _table(["Wave", *modes, "statements", "admitted", ""], rows)
    if found.tags:
        rows = [
            [paint(tag), *(paint(str(len(each.files[c]) or "-"), _STYLES[c]) for c in Coverage)]
            for tag, each in found.tags.items()
        ]
        yield _table(["Tag (files)", *Coverage], rows)
    total, scope = found.total, found.in_scope
    line = f"Admitted {total.admitted:,} of {plural(total.statements, 'statement')}"
    line += f" ({share(total.admitted, total.statements)})"
    if scope != total:
        line += f"; {share(scope.admitted, scope.statements)} of the {scope.statements:,} in scope"
    yield paint(line, "bold")


def _counts(tally: Tally) -> list[str]:
    return [f"{tally.statements:,}", f"{tally.admitted:,}", share(tally.admitted, tally.statements)]


def _table(heads: list[str], rows: list[list[str]]) -> str:
    return table([[paint(head, "bold") for head in heads], *rows], right=_NUMBERS, indent="")


def _gaps(found: Status) -> str:
    if not found.gaps:
        return "No tag is uncovered."
    rows = [
        [paint(tag, "red"), paint(file.name), file.mode, paint(file.reason)]
        for tag in found.gaps
        for file in found.files
        if tag in file.tags
    ]
    return f"{plural(len(found.gaps), 'uncovered tag')}:\n{table(rows)}"
