"""This is the `admit` command."""

import sys
from collections.abc import Iterator
from typing import Any

import click

from pgregress.cli.completion import complete_tests
from pgregress.cli.messages import print_patch, print_written
from pgregress.cli.options import RunCommand, campaign_option, dry_run_option, flag, run_options
from pgregress.judge.diff import unified
from pgregress.model.lines import LineSet
from pgregress.model.options import Options, Selection
from pgregress.model.text import shown
from pgregress.render.console.progress import progress_display
from pgregress.render.style import echo, paint, plural, table
from pgregress.render.words import nearby, some
from pgregress.review.admission import Candidate
from pgregress.suite.campaign_reader import checked_slice_id
from pgregress.workflows.admit import AdmitOptions, AdmitResult, admit


def _needs(text: str) -> LineSet:
    return LineSet() if text.strip().lower() in ("", "none") else LineSet.parse(text)


@click.command("admit", cls=RunCommand)
@click.argument("tests", metavar="[TEST[:A-B]]...", nargs=-1, shell_complete=complete_tests)
@campaign_option
@click.option("--all", "everything", is_flag=True, help="Every strict and discovery file.")
@click.option("--id", "slice_id", type=checked_slice_id, metavar="NAME", help="The slice's name.")
@click.option(
    "--needs",
    type=_needs,
    metavar="LINES|none",
    help="Let the slice stand alone in the gate, after these lines.",
)
@click.option(
    "--evidence", default="", metavar="FILE[::TEST]", help="Your own test of the feature."
)
@flag(
    "--confirm",
    "confirmations",
    type=click.IntRange(1),
    default=1,
    show_default=True,
    metavar="N",
    help="How many times in a row the gate must pass.",
)
@dry_run_option
@run_options
def admit_command(selection: Selection, options: Options, everything: bool, **flags: Any) -> None:
    """Turn statements that match into strict slices, once a run of the gate has confirmed them.

    \b
    pgregress admit jsonb:210-240 --id containment    one slice, whole or not at all
    pgregress admit jsonb                             whatever matches in a file
    pgregress admit --all                             whatever matches anywhere
    """
    if everything == bool(selection.tests):
        raise click.UsageError("name the tests to admit from, or give --all, but not both")
    asked = AdmitOptions(**flags)
    done = admit(selection, asked, options, progress_display())
    rows = [[paint(each.entry.name), text] for each in done.candidates if (text := _row(each))]
    echo(f"\n{table(rows)}\n" if rows else "")
    if asked.dry_run:
        _print_patch(done)
    print_written(done.written)
    echo(paint(_total(done, asked.dry_run), "bold"))
    if not done.confirmed:
        why = "the first run has used the DSN's database; --reset-command would give a fresh one"
        echo(paint(f"Not confirmed by a run of the gate: {why}.", "yellow"))
    if not done.stable:
        echo(paint("Every run found more flaky statements: the gate may have some left.", "yellow"))
    if done.failing:
        echo(paint(f"The gate fails in {some(done.failing)}, as it did before.", "bold red"))
    refused = not everything and any(each.refusal for each in done.candidates)
    sys.exit(1 if refused or done.failing else 0)


def _row(candidate: Candidate) -> str:
    if candidate.refusal:
        return paint(f"nothing admitted: {candidate.refusal}", "yellow")
    return paint("; ".join(_gains(candidate)))


def _gains(candidate: Candidate) -> Iterator[str]:
    gain = f"+{plural(candidate.gain, 'case' if candidate.cases.passing else 'statement')}"
    if candidate.promote:
        yield f"{gain}, now strict"
    elif candidate.new:
        yield f'{gain} in slice "{candidate.slice.id}"'
    elif candidate.gain:
        yield gain
    for index, staying in candidate.cases.narrowed.items():
        globs = some(candidate.entry.known[index].cases)
        yield f"known {globs} {'narrowed' if staying else 'dropped'}"
    for index, matching in sorted(candidate.matching_known.items()):
        lines = candidate.entry.known[index].lines
        whole = matching == candidate.statements.held_by(lines)
        yield f"known {lines} {'dropped' if whole else 'narrowed'}"
    if candidate.unconfirmed:
        yield f"{candidate.unconfirmed:,} left out: did not match again"
    if candidate.vacuous and not candidate.promote:
        yield f"{len(candidate.vacuous):,} left out: would prove nothing"


def _total(done: AdmitResult, dry_run: bool) -> str:
    statements = sum(each.gain for each in done.candidates)
    files = sum(bool(each.gain) for each in done.candidates)
    promoted = sum(each.promote for each in done.candidates)
    if not statements and not promoted:
        return "No new statement to admit."
    text = f"{plural(statements, 'statement')} in {plural(files, 'file')}"
    text += f"; {plural(promoted, 'file')} promoted to strict" if promoted else ""
    return f"Would admit {text}." if dry_run else f"Admitted {text}."


def _print_patch(done: AdmitResult) -> None:
    name = nearby(done.before.campaign.file or "")
    old, new = (suite.campaign.text.encode() for suite in (done.before, done.after))
    if old != new:
        print_patch(f"--- {name}\n+++ {name}\n{shown(unified(old, new))}")
