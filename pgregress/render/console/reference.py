"""This module prints what `fuzz`, `functions` and `reduce` add to a run's usual summary."""

import textwrap
from collections import Counter
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from pgregress.model.report import Difference, FileReport, Report
from pgregress.model.text import shown
from pgregress.model.verdicts import RANK, Verdict
from pgregress.render import words
from pgregress.render.console import summary
from pgregress.render.escape import one_line
from pgregress.render.statement import numbered_sql, statement_view
from pgregress.render.style import clip, echo, paint, plural, rule, table, terminal_width

_LISTING = 400
_COUNTS = ("agree", "missing", "wrong", "untested")


def fuzz_notes(report: Report, replay: str) -> str:
    """Return how many samples worked on the reference, and how to generate them again."""
    width, lines = terminal_width(), []
    for file in report.files:
        counts = Counter(file.counts)
        if "succeeded" in counts:
            good = words.share(counts["succeeded"], counts["compared"])
            rows = words.share(counts["with rows"], counts["compared"])
            text = f"on the reference, {good} succeeded and {rows} gave rows"
            lines.append(summary.tally(file.name, text, width))
    return "\n".join([*lines, summary.tally("Replay", replay, width)])


def print_functions(report: Report, folder: Path) -> None:
    width = terminal_width()
    for title, lines in (("Missing", _missing(report, width)), ("Wrong", _wrong(report, width))):
        if listed := list(lines):
            echo("\n".join([rule(paint(title, "bold"), width), *listed, ""]))
    echo(rule(paint("Overloads, by the type of the first argument", "bold"), width))
    total = sum((Counter(file.counts) for file in report.files), Counter[str]())
    rows = [(file.name, Counter(file.counts)) for file in report.files] + [("all", total)]
    cells = [
        [paint(name, "cyan"), *(f"{counts[each]:,}" if counts[each] else "" for each in _COUNTS)]
        for name, counts in rows
    ]
    echo(table([["", *(paint(each, "dim") for each in _COUNTS)], *cells], right={1, 2, 3, 4}))
    _print_ending(report, folder, width)


def print_reduction(report: Report, folder: Path) -> None:
    width, file = terminal_width(), report.files[0]
    path = Path(file.sql_file)
    script = shown(path.read_bytes())
    listing = numbered_sql(script, (1, script.count("\n")), limit=_LISTING)
    echo(f"{summary.origin(report)}\n\n{listing}\n")
    echo(statement_view(file, file.differences[-1], width))
    counts = file.counts
    text = (
        f"to {counts['kept']:,} of {plural(counts['before'], 'statement')}, in "
        f"{plural(counts['trials'], 'trial')}; {file.notes[-1]}"
    )
    _print_ending(report, folder, width, ("Reduced", text), ("Script", words.nearby(path)))


def _print_ending(report: Report, folder: Path, width: int, *tallies: tuple[str, str]) -> None:
    echo()
    echo(summary.validity(report, width), err=bool(report.problems))
    for heading, text in (*tallies, ("Run", words.nearby(folder))):
        echo(summary.tally(heading, text, width))


def _missing(report: Report, width: int) -> Iterator[str]:
    for file in report.files:
        if names := [each.missing for each in file.differences if each.missing]:
            lines = textwrap.wrap(one_line(", ".join(names)), width - 4)
            yield "\n    ".join([f"  {paint(file.name, 'cyan')}", *map(paint, lines)])


def _wrong(report: Report, width: int) -> Iterator[str]:
    wrong = [
        (file, each)
        for file in report.files
        for each in file.differences
        if not each.missing and each.verdict is not Verdict.NOT_RUN
    ]
    for file, each in sorted(wrong, key=lambda pair: RANK[pair[1].verdict]):
        yield _wrong_call(file, each, width)


def _wrong_call(file: FileReport, difference: Difference, width: int) -> str:
    place, verdict = words.place(file, difference), difference.verdict
    outputs = difference.expected.splitlines(), difference.actual.splitlines()
    pairs = zip_longest(*outputs, fillvalue="")
    expected, actual = next((pair for pair in pairs if pair[0] != pair[1]), ("", ""))
    call = clip(one_line(difference.sql.removeprefix("SELECT ")), width // 2)
    answers = f"{clip(one_line(actual), width // 2)}, not {one_line(expected)}"
    return (
        f"  {paint(place, 'cyan')}  {paint(verdict, words.verdict_style(verdict))}  {paint(call)}\n"
        f"    {paint(clip(answers, width - 4), 'dim')}"
    )
