"""This is the `accept` command."""

import sys
from pathlib import Path

import click

from pgregress.cli.completion import complete_results
from pgregress.cli.messages import print_patch, print_problems
from pgregress.cli.options import past_run_options
from pgregress.model.options import Selection
from pgregress.model.review import AcceptOptions, Variant
from pgregress.model.text import shown
from pgregress.model.verdicts import Verdict
from pgregress.render.console.review import accept_summary, next_steps, provenance
from pgregress.render.style import echo, is_terminal, terminal_width
from pgregress.render.words import nearby
from pgregress.workflows.accept import accept_safe_items, apply_decisions, as_patch, open_review
from pgregress.workflows.past_runs import open_run

_VERDICTS = click.Choice([verdict.value for verdict in Verdict], case_sensitive=False)


@click.command("accept")
@click.argument("targets", nargs=-1, metavar="[TEST[:LINE]]...", shell_complete=complete_results)
@click.option("-y", "--yes", is_flag=True, help="Accept without asking.")
@click.option(
    "--only",
    type=_VERDICTS,
    multiple=True,
    metavar="VERDICT",
    help="Accept only differences with this verdict.",
)
@click.option("--new", is_flag=True, help="Accept only tests that have no expected file yet.")
@click.option("--errors", is_flag=True, help="Also accept statements that worked and now fail.")
@click.option("--dry-run", is_flag=True, help="Print a patch for `git apply`, and write nothing.")
@click.option(
    "--per-version", is_flag=True, help="Write NAME.pgN.out, for this server version only."
)
@click.option("--alternative", is_flag=True, help="Write an alternative expected file, NAME_N.out.")
@click.option(
    "--reason",
    default="",
    metavar="TEXT",
    help="For PostgreSQL's own tests: the reason to record with each known difference.",
)
@past_run_options
def accept_command(
    targets: tuple[str, ...],
    yes: bool,
    only: tuple[str, ...],
    new: bool,
    errors: bool,
    dry_run: bool,
    per_version: bool,
    alternative: bool,
    reason: str,
    selection: Selection,
    run_name: str | None,
) -> None:
    """Review the last run's differences, and write the chosen ones to expected/.

    On a terminal it asks about each statement, unless given --yes or --dry-run. Without a
    terminal it accepts what you choose with --yes, --only, --new or TEST:LINE, and lists the rest.

    The exit code is 1 if a selected difference is still pending, and 2 if one was refused.
    """
    if per_version and alternative:
        raise click.UsageError("give --per-version or --alternative, not both")
    if new and only:
        raise click.UsageError("give --new or --only, not both: a new test has no verdicts")
    variant = Variant.PER_VERSION if per_version else Variant.ALTERNATIVE if alternative else None
    options = AcceptOptions(targets, tuple(map(Verdict, only)), new, errors, variant)
    review = open_review(open_run(selection, run_name), options, writes=not dry_run)
    echo(provenance(review) + "\n", err=dry_run)

    asks = not (yes or dry_run) and is_terminal(sys.stdout) and sys.stdin.isatty()
    if asks and not all(item.obstacle for item in review.items):
        from pgregress.cli.review_keys import ask  # Only a terminal needs the review screen.

        decisions = ask(review, reason)
    else:
        decisions = accept_safe_items(
            review, reason, lines_only=not (yes or dry_run or only or new)
        )
    done = apply_decisions(review, decisions, dry_run)
    if dry_run:  # Standard output gets nothing but the patch.
        _write_patch(as_patch(done.rewrites, Path(review.report.suite.root)))
    echo(accept_summary(review, done, terminal_width(), dry_run), err=dry_run)
    if not run_name and (selection.campaign or selection.suite):
        run_name = nearby(review.folder)  # The next steps must be about this run too.
    if not asks and (steps := next_steps(review, done.pending, options, run_name)):
        echo(f"\n{steps}", err=dry_run)
    print_problems("note", done.remarks)
    print_problems("error", done.refusals)
    sys.exit(done.exit_code)


def _write_patch(patch: bytes) -> None:
    if sys.stdout.isatty():  # A server's text must not be able to steer the terminal.
        print_patch(shown(patch))
    else:
        sys.stdout.buffer.write(patch)
        sys.stdout.flush()
