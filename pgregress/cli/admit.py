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
from pgregress.render.words import common_unit, nearby, some
from pgregress.review.admission import Candidate
from pgregress.suite.campaign_reader import checked_slice_id
from pgregress.workflows.admit import AdmitOptions, AdmitResult, admit


def _needs(text: str) -> LineSet:
    return LineSet() if text.strip().lower() in ("", "none") else LineSet.parse(text)


@click.command("admit", cls=RunCommand)
@click.argument("tests", metavar="[TEST[:A-B]]...", nargs=-1, shell_complete=complete_tests)
@campaign_option
@click.option(
    "--all", "everything", is_flag=True, help="Admit from every strict and discovery test."
)
@click.option(
    "--id", "slice_id", type=checked_slice_id, metavar="NAME", help="Give the slice this name."
)
@click.option(
    "--needs",
    type=_needs,
    metavar="LINES|none",
    help="Have the gate run just these set-up lines and the slice, not the whole file.",
)
@click.option(
    "--evidence",
    default="",
    metavar="FILE[::TEST]",
    help="Record which of your own tests covers the same feature.",
)
@flag(
    "--confirm",
    "confirmations",
    type=click.IntRange(1),
    default=1,
    show_default=True,
    metavar="N",
    help="Admit only what passes N more runs in a row.",
)
@dry_run_option
@run_options
def admit_command(selection: Selection, options: Options, everything: bool, **flags: Any) -> None:
    """Require the statements that match today to keep matching.

    The tests run twice or more. The lines that match each time are recorded in the campaign as
    slices, which `pgregress gate` then checks. A test that matches in full becomes strict.

    \b
    pgregress admit jsonb:210-240 --id containment    these lines, if all match
    pgregress admit jsonb                             what matches in one test
    pgregress admit --all                             what matches in all tests
    """
    if everything == bool(selection.tests):
        raise click.UsageError("name the tests to admit from, or give --all, but not both")
    asked = AdmitOptions(**flags)
    done = admit(selection, asked, options, progress_display())
    rows = [
        [paint(each.entry.name), text]
        for each in done.candidates
        if (text := _row(each, done.before.unit(each.entry.name)))
    ]
    echo(f"\n{table(rows)}\n" if rows else "")
    if asked.dry_run:
        _print_patch(done)
    print_written(done.written)
    echo(paint(_total(done, asked.dry_run), "bold"))
    if not done.confirmed:
        why = "the first run has used the DSN's database; --reset-command would give a fresh one"
        echo(paint(f"Not confirmed by a run of the gate: {why}.", "yellow"))
    if not done.stable:
        echo(
            paint(
                "Each run found more flaky statements, so the gate may still have some.", "yellow"
            )
        )
    if done.failing:
        echo(paint(f"The gate fails in {some(done.failing)}, as it did before.", "bold red"))
    refused = not everything and any(each.refusal for each in done.candidates)
    sys.exit(1 if refused or done.failing else 0)


def _row(candidate: Candidate, unit: str) -> str:
    if candidate.refusal:
        return paint(f"nothing admitted: {candidate.refusal}", "yellow")
    return paint("; ".join(_gains(candidate, unit)))


def _gains(candidate: Candidate, unit: str) -> Iterator[str]:
    gain = f"+{plural(candidate.gain, unit)}"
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
        yield f"{len(candidate.vacuous):,} left out: matched only by accident"


def _total(done: AdmitResult, dry_run: bool) -> str:
    statements = sum(each.gain for each in done.candidates)
    units = [done.before.unit(each.entry.name) for each in done.candidates if each.gain]
    promoted = sum(each.promote for each in done.candidates)
    if not statements and not promoted:
        return "Nothing new to admit."
    text = f"{plural(statements, common_unit(units))} in {plural(len(units), 'file')}"
    text += f"; {plural(promoted, 'file')} promoted to strict" if promoted else ""
    return f"Would admit {text}." if dry_run else f"Admitted {text}."


def _print_patch(done: AdmitResult) -> None:
    name = nearby(done.before.campaign.file or "")
    old, new = (suite.campaign.text.encode() for suite in (done.before, done.after))
    if old != new:
        print_patch(f"--- {name}\n+++ {name}\n{shown(unified(old, new))}")
