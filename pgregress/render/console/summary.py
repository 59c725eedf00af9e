"""This module prints the end of a run: its failures, and a summary that fits on one screen."""

import os
import re
import shlex
import sys
import textwrap
from collections.abc import Iterator
from operator import mul
from pathlib import Path

from pgregress.judge.ranking import urgency
from pgregress.model.report import Category, Report, Status
from pgregress.render import triage, words
from pgregress.render.ci_formats import annotations
from pgregress.render.escape import one_line
from pgregress.render.failures import STATEMENTS, failure_view, file_failure
from pgregress.render.style import (
    cells,
    clip,
    echo,
    has_colour,
    pad,
    paint,
    plural,
    rule,
    table,
    terminal_width,
)

_HEIGHT = 35  # The sections are cut so that the summary has this many lines.
_FRAME = 6  # Title, validity, a gap, the run, the next step and the conclusion take these lines.
_MOST_ROWS, _FEWEST_ROWS = 10, 1  # These bound the rows of one section.
_PROBLEMS = 10
_LEAST_SQL = 20  # SQL in fewer columns than this would tell nothing.
_LONGEST_NAME = 36  # A command that names a group must still fit on a line.
_WIDE = 120
_HEADING = 14
_FILES = 40  # The failures of at most this many files are shown.
_STATEMENTS = 80  # At most this many statements are shown, of all files together.


def print_outcome(report: Report, folder: Path, slowest: int = 0) -> None:
    """Print the diffs of whatever gates, and then the summary."""
    width = terminal_width()
    for view in _failures(report, width):
        echo(f"\n{view}")
    if os.environ.get("GITHUB_ACTIONS") == "true":
        # These are real CI commands, so they bypass `echo`, which would escape them.
        sys.stdout.buffer.write(annotations(report, os.environ.get("GITHUB_WORKSPACE")).encode())
    echo()
    echo(validity(report, width), err=bool(report.problems))
    echo(_after_validity(report, folder, width, slowest))


def summary_view(report: Report, folder: Path, slowest: int = 0) -> str:
    """Return the summary of a past run, headed by its suite and endpoint."""
    width = terminal_width()
    top = f"{origin(report)}\n\n{validity(report, width)}"
    return f"{top}\n{_after_validity(report, folder, width, slowest)}"


def origin(report: Report) -> str:
    """Return lines that say which suite ran on which endpoint."""
    rows = words.origin(report).items()
    return table([(paint(name, "dim"), paint(text)) for name, text in rows], indent="")


def validity(report: Report, width: int) -> str:
    lines = [rule(paint("Summary", "bold"), width)]
    if report.exit_code > 1 or report.problems:
        lines.append(paint("The run is not valid, as pgregress could not do its job.", "bold red"))
    else:
        ran = sum(file.status is not Status.NOT_RUN for file in report.files)
        took = f"{plural(ran, 'file')} in {words.duration(report.seconds)}"
        lines.append(f"Ran {took}.")
    problems = [str(each) for each in report.problems[:_PROBLEMS]]
    if rest := report.problems[_PROBLEMS:]:
        problems.append(f"and {len(rest):,} more, which report.json lists")
    lines += (f"{paint('error:', 'bold red')} {paint(each)}" for each in problems)
    lines += (f"{paint('warning:', 'yellow')} {paint(each)}" for each in triage.caveats(report))
    return "\n".join(lines)


def _findings(report: Report, width: int, slowest: int) -> str:
    sections = triage.sections(report)
    tallies = "\n".join(tally(name, text, width) for name, text in triage.tallies(report))
    room = _HEIGHT - _FRAME - len(tallies.split("\n")) - 2 * len(sections)
    shown = zip(sections, _row_counts(sections, width, room), strict=True)
    parts = [*(_section(report, section, count, width) for section, count in shown), tallies]
    if slowest:
        parts.append(_slowest(report, slowest))
    return "\n" + "\n\n".join(parts) if len(parts) > 1 else tallies


def tally(heading: str, text: str, width: int, style: str = "bold") -> str:
    # A no-break space keeps each number on one line with what it counts.
    text = re.sub(r"(?<=\d) ", "\xa0", one_line(text))
    lines = textwrap.wrap(text, width - _HEADING, break_long_words=False, break_on_hyphens=False)
    return _headed(heading, ("\n" + " " * _HEADING).join(lines).replace("\xa0", " "), style)


def _headed(heading: str, text: str, style: str = "bold") -> str:
    """Return text beside its heading, and unwrapped so that a path or a command can be copied."""
    return (pad(paint(heading, style), _HEADING) + paint(text)).rstrip()


def _is_stacked(section: triage.Section, width: int) -> bool:
    """Return whether SQL gets a line of its own. A crash is never listed without its SQL."""
    return section.category is Category.GRAVE and width < _WIDE


def _row_counts(sections: list[triage.Section], width: int, room: int) -> list[int]:
    """Return how many rows each section gets. Spare lines go to the groups that are most urgent."""
    counts = [min(len(section.groups), _FEWEST_ROWS) for section in sections]
    heights = [1 + _is_stacked(section, width) for section in sections]
    room -= sum(map(mul, counts, heights))
    further = [
        (urgency(group), at)
        for at, section in enumerate(sections)
        for group in section.groups[_FEWEST_ROWS:_MOST_ROWS]
    ]
    for _, at in sorted(further):
        if heights[at] <= room:
            counts[at] += 1
            room -= heights[at]
    return counts


def _section(report: Report, section: triage.Section, shown: int, width: int) -> str:
    stacked = _is_stacked(section, width)
    groups = section.groups[:shown]
    counts = [f"{group.count:>5,}" for group in groups]
    examples = [report.at(group.example) for group in groups]
    places = [one_line(words.place(*each)) for each in examples]
    indent = 2 + max(map(len, counts)) + 2
    room = max(_LEAST_SQL, width - indent - max(map(cells, places)) - 2)
    name_width = room if width < _WIDE else room * 2 // 3
    names = [clip(one_line(group.name), name_width) for group in groups]
    room -= max(map(cells, names)) + 2
    rows, below = [], []
    for (_, example), count, place, name in zip(examples, counts, places, names, strict=True):
        sql = words.gist(example)
        beside = clip(sql, room) if room >= _LEAST_SQL and not stacked else ""
        style = words.verdict_style(example.verdict)
        rows.append((count, paint(place, "cyan"), paint(name, style), paint(beside, "dim")))
        below.append(clip(sql, width - indent) if stacked else "")

    cut = f"; top {shown}" if shown < len(section.groups) else ""
    extent = triage.extent(report, section.groups)
    if len(f"{section.title}  {extent}{cut}") > width:
        extent = extent.partition(" (")[0]
    extent += cut
    lines = [f"{paint(section.title, 'bold')}  {paint(extent, 'dim')}"]
    for row, sql in zip(table(rows, right={0}).split("\n"), below, strict=True):
        lines += [row, " " * indent + paint(sql, "dim")] if sql else [row]
    return "\n".join(lines)


def _slowest(report: Report, count: int) -> str:
    rows = [
        (words.duration(file.seconds), paint(words.label(file), "cyan"), words.how_it_went(file))
        for file in triage.slowest_files(report, count)
    ]
    return f"{paint('Slowest files', 'bold')}\n{table(rows, right={0})}\n"


def _after_validity(report: Report, folder: Path, width: int, slowest: int) -> str:
    lines = [_findings(report, width, slowest), _headed("Run", words.nearby(folder))]
    if report.kept:
        lines.append(_headed("Database", f"{report.kept.command}  # after {report.kept.test}"))
    if step := _next_step(report):
        is_latest = Path(".internal/pg-regress/latest").resolve() == folder.resolve()
        run = [] if is_latest else ["--run", words.nearby(folder)]
        lines.append(_headed("Next", shlex.join(["pgregress", *step, *run])))
    outcome, style = words.outcome(report).upper(), words.outcome_style(report)
    return "\n".join([*lines, tally(outcome, triage.verdict_line(report), width, style)])


def _next_step(report: Report) -> list[str]:
    """Return the command to run next. It is about what gates, or else the summary's top row."""
    failed = [file for file in report.files if not file.passed]
    for file in failed:
        if shown := file_failure(file).worth_showing(1):
            return ["show", words.place(file, shown[0])]
    if any(file.status is Status.NEW for file in failed):
        return ["accept", "--new"]
    for section in triage.sections(report):
        name = one_line(section.groups[0].name)
        place = words.place(*report.at(section.groups[0].example))
        return ["show", "--group", name] if len(name) <= _LONGEST_NAME else ["show", place]
    return []


def _failures(report: Report, width: int) -> Iterator[str]:
    # The summary names the files that did not run, which can be all of them.
    failed = [file for file in triage.failed_files(report) if not file.blocked_by]
    if error := report.migration_error:
        title = f"{paint(error.place, 'bold cyan')}  {paint('migration failed', 'bold red')}"
        yield f"{rule(title, width)}\n{paint(error.cause)}"
    each = min(STATEMENTS, _STATEMENTS // len(failed[:_FILES])) if failed else 0
    beside, colour = report.policy.side_by_side, has_colour(sys.stdout)
    for file in failed[:_FILES]:
        yield failure_view(file_failure(file), width, each, beside, colour)
    if rest := failed[_FILES:]:
        names = words.some([words.label(file) for file in rest], 10)
        count = plural(len(rest), "more file")
        yield paint(f"{count} failed, as regression.diffs shows: {names}", "yellow")
