"""This module writes summary.md for a pull request. Users' and servers' text is set as code."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from pgregress.model.report import Report
from pgregress.render import triage, words
from pgregress.render.escape import markdown_block, markdown_code, one_line
from pgregress.render.failures import file_failure, plain_text
from pgregress.render.style import clip, plural

if TYPE_CHECKING:
    from pgregress.render.comparison import RunComparison

_FIGURES = re.compile(r"(?:[a-z0-9 ,;()%-]|\.[0-9]|: )*")  # Text that matches can hold no markup.
_ROWS = 10
_FILES = 10
_STATEMENTS = 3
# GitHub refuses a comment of more than 65,536 characters.
_LONGEST_BLOCK = 3_500


def summary_markdown(
    report: Report, slowest: int = 0, comparison: "RunComparison | None" = None
) -> str:
    origin = ", ".join(f"{name} {_code(text)}" for name, text in words.origin(report).items())
    since = f", with {comparison.headline}" if comparison else ""
    parts = [
        f"## pgregress: {words.outcome(report)}{since}",
        f"{plural(len(report.files), 'file')} in {words.duration(report.seconds)}; {origin}.",
    ]
    if report.problems:
        parts += [
            "**The run is not valid, as pgregress could not do its job.**",
            _block("\n".join(map(str, report.problems))),
        ]
    if caveats := triage.caveats(report):
        parts += ["**Warnings**", _block("\n".join(caveats))]
    parts += _failures(report)
    parts += _comparison(comparison) if comparison else ()
    parts += (_section(report, each) for each in triage.sections(report))
    parts += ["### Totals", "\n".join(_tally(*each) for each in triage.tallies(report))]
    if slowest:
        parts.append(_slowest(report, slowest))
    return "\n\n".join(parts) + "\n"


def _section(report: Report, section: triage.Section) -> str:
    lines = [f"### {section.title}", "", f"{triage.extent(report, section.groups)}.", ""]
    heading = f"{words.unit_of(triage.files_of(report, section.groups)).title()}s"
    lines += [f"| {heading} | Group | Example | SQL or name |", "|--:|---|---|---|"]
    for group in section.groups[:_ROWS]:
        file, difference = report.at(group.example)
        texts = group.name, words.place(file, difference), words.gist(difference)
        lines.append(f"| {group.count:,} | {' | '.join(map(_cell, texts))} |")
    if rest := section.groups[_ROWS:]:
        count = sum(group.count for group in rest)
        lines.append(f"| {count:,} | in {plural(len(rest), 'more group')} | | |")
    return "\n".join(lines)


def _comparison(comparison: "RunComparison") -> Iterator[str]:
    yield f"### Compared with {_code(comparison.name)}"
    yield "\n".join(_tally(*each) for each in [*comparison.totals, *comparison.caveats])
    for section in comparison.sections:
        lines = [f"**{section.title}:** {section.extent}.", "", "| Place | Change | SQL or name |"]
        lines.append("|---|---|---|")
        for each in section.changes[:_ROWS]:
            place, text = f"{each.file}:{each.difference.line}", words.gist(each.difference)
            lines.append(f"| {' | '.join(map(_cell, (place, each.transition, text)))} |")
        if rest := sum(each.statements for each in section.changes[_ROWS:]):
            lines.append(f"| and {rest:,} more | | |")
        yield "\n".join(lines)


def _slowest(report: Report, count: int) -> str:
    rows = (
        f"| {words.duration(file.seconds)} | {_cell(words.label(file))} |"
        for file in triage.slowest_files(report, count)
    )
    return "\n".join(["### Slowest files", "", "| Time | File |", "|--:|---|", *rows])


def _failures(report: Report) -> Iterator[str]:
    failed = triage.failed_files(report)
    if error := report.migration_error:
        yield f"### A migration failed\n\n{_block(str(error))}"
    if failed:
        yield f"### What failed\n\n{_code(words.some([words.label(each) for each in failed], 20))}"
    for file in failed[:_FILES]:
        failure = file_failure(file)
        title = _code(f"{words.label(file)}: {failure.headline}")
        yield f"<details><summary>\n\n{title}\n\n</summary>"
        yield _block(plain_text(failure, _STATEMENTS))
        yield "</details>"


def _code(text: str) -> str:
    return markdown_code(clip(one_line(text), 300))


def _tally(name: str, text: str) -> str:
    return f"- **{name}:** {text if _FIGURES.fullmatch(text) else _code(text)}"


def _cell(text: str) -> str:
    return markdown_code(clip(one_line(text), 80), in_table=True)


def _block(text: str) -> str:
    cut = "\n..." if len(text) > _LONGEST_BLOCK else ""
    return markdown_block(text[:_LONGEST_BLOCK] + cut, "text")
