"""This module draws what `accept` prints: which run it read, what it wrote and what is left."""

import shlex
import textwrap
from collections.abc import Iterator, Sequence

from pgregress.model.review import AcceptOptions, AcceptResult, Item, Review
from pgregress.render import words
from pgregress.render.console.summary import origin
from pgregress.render.escape import one_line
from pgregress.render.style import cells, clip, pad, paint, plural, table
from pgregress.render.table_diff import change_in_words

_ROWS = 200  # At most this many items are listed.
_ERRORS = 10  # At most this many new errors of an item are pointed out.
_LEAST_SQL = 16  # SQL gets at least this many columns.


def provenance(review: Review) -> str:
    report = review.report
    started = report.started.replace("T", " ").replace("Z", " UTC")
    name = pad(paint("run", "dim"), len("endpoint"))
    return f"{name}  {paint(f'{words.nearby(review.folder)}, {started}')}\n{origin(report)}"


def kind_style(item: Item) -> str:
    difference = item.difference
    is_verdict = difference and item.kind == difference.verdict
    return words.verdict_style(difference.verdict) if difference and is_verdict else "blue"


def new_errors(item: Item) -> Iterator[str]:
    """Yield unpainted lines about the item's new errors, those that aborted something first."""
    errors = sorted(item.errors, key=lambda error: not error.aborted)
    for error in errors[:_ERRORS]:
        message = one_line(error.message).removeprefix("ERROR: ")
        yield f"new error at {item.file.name}:{error.line}: {clip(message, 200)}"
        if error.aborted:
            lines = [str(line) for line in dict.fromkeys(error.aborted)]
            where = f"{'lines' if len(lines) > 1 else 'line'} {words.some(lines, 8)}"
            count = plural(len(error.aborted), "statement")
            yield f"  it aborted the transaction, and with it {count}: {where}"
    if rest := errors[_ERRORS:]:
        yield f"and {plural(len(rest), 'more new error')}"


def accept_summary(review: Review, done: AcceptResult, width: int, dry_run: bool) -> str:
    accepted = [item for rewrite in done.rewrites for item in rewrite.items]
    sections = [
        _section("Would accept" if dry_run else "Accepted", accepted, width),
        _section("Rejected", done.rejected, width),
        _section("Pending", done.pending, width, reasons=True),
        "\n".join(_closing_lines(review, done, dry_run)),
    ]
    return "\n\n".join(filter(None, sections))


def next_steps(
    review: Review, pending: Sequence[Item], options: AcceptOptions, run: str | None
) -> str:
    """Return commands that would accept the pending items, each with what it takes."""
    possible = [item for item in pending if not item.obstacle]
    command = ["pgregress", "accept", *filter(None, [options.variant])]
    command += ["--run", run] if run else []
    command += ["--reason", "TEXT"] if review.as_known else []
    filters = [word for verdict in options.only for word in ("--only", verdict)]
    filters += ["--new"] if options.new else []
    together = [*command, *options.targets, *filters, "--yes"]
    held = [item for item in possible if item.caution]
    steps = []
    for item in possible[:1]:
        steps.append(([*command, item.place, *([] if item.difference else ["--yes"])], "the first"))
    if len(possible) > max(len(held), 1):
        steps.append((together, "all but those held back" if held else "all"))
    if any(item.difference for item in held):
        steps.append(([*together, "--errors"], "also what now fails"))
    rows = [(paint(shlex.join(step)), paint(what, "dim")) for step, what in steps]
    return f"{paint('To accept', 'bold')}\n{table(rows)}" if rows else ""


def _section(title: str, items: Sequence[Item], width: int, reasons: bool = False) -> str:
    if not items:
        return ""
    shown = items[:_ROWS]
    heads = [(paint(each.place, "cyan"), paint(each.kind, kind_style(each))) for each in shown]
    rows = table(heads).split("\n")
    column = max(map(cells, rows)) + 2
    lines = [paint(f"{title} ({len(items):,})", "bold")]
    for item, row in zip(shown, rows, strict=True):
        sql = clip(_gist(item), max(width - column, _LEAST_SQL))
        lines.append((pad(row, column) + paint(sql, "dim")).rstrip())
        if said := item.difference and change_in_words(item.difference):
            lines += (paint(each) for each in _wrapped(said, width))
        held = [item.obstacle or item.caution] if reasons else []
        lines += (f"    {paint(each, 'yellow')}" for each in [*held, *new_errors(item)] if each)
    if rest := items[_ROWS:]:
        lines.append(paint(f"  and {len(rest):,} more", "dim"))
    return "\n".join(lines)


def _wrapped(text: str, width: int) -> list[str]:
    return [f"    {line}" for line in textwrap.wrap(text, width - 4, break_on_hyphens=False)]


def _gist(item: Item) -> str:
    if item.difference:
        return words.gist(item.difference)
    return plural(item.file.statements, item.file.unit)


def _closing_lines(review: Review, done: AcceptResult, dry_run: bool) -> Iterator[str]:
    if counts := [f"{count:,} {why}" for why, count in review.passed_over.items()]:
        yield paint(f"Passed over: {', '.join(counts)}.", "dim")
    for rewrite in done.rewrites:
        verb = "Would write" if dry_run else "Wrote"
        details = ["new file"] if rewrite.old is None else []
        if count := sum(bool(item.difference) for item in rewrite.items):
            details.append(plural(count, "known difference" if review.as_known else "change"))
        ending = f" ({', '.join(details)})" if details else ""
        yield f"{paint(verb, 'bold green')} {paint(words.nearby(rewrite.path) + ending)}"
    if not done.rewrites:
        anything = review.items or done.refusals
        yield "Nothing was written." if anything else "Nothing to accept."
