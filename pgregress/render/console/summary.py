"""The one-screen summary for a terminal or a log."""

import textwrap
from operator import mul

from pgregress.model.report import Report
from pgregress.render import triage, words
from pgregress.render.escape import one_line
from pgregress.render.style import cells, clip, pad, paint, plural, rule, table

_HEIGHT = 35  # lines, to which the sections are cut
_FRAME = 6  # of those: the title, the validity, a gap, the run, the next step and the conclusion
_MOST_ROWS, _FEWEST_ROWS = 10, 2  # of a section
_PROBLEMS = 10
_LEAST_SQL = 20  # columns; less would tell nothing
_WIDE = 120
_HEADING = 14


def origin(report: Report) -> str:
    """Which suite, on which endpoint."""
    rows = words.origin(report).items()
    return table([(paint(name, "dim"), paint(text)) for name, text in rows], indent="")


def validity(report: Report, width: int) -> str:
    lines = [rule(paint("Summary", "bold"), width)]
    if report.exit_code > 1 or report.problems:
        lines.append(paint("The run is not valid.", "bold red"))
    else:
        took = f"{plural(len(report.files), 'file')} in {words.duration(report.seconds)}"
        lines.append(f"The run is valid: {took}.")
    problems = [str(each) for each in report.problems[:_PROBLEMS]]
    if rest := report.problems[_PROBLEMS:]:
        problems.append(f"and {len(rest):,} more, which report.json lists")
    lines += (f"{paint('error:', 'bold red')} {paint(each)}" for each in problems)
    lines += (f"{paint('warning:', 'yellow')} {paint(each)}" for each in triage.caveats(report))
    return "\n".join(lines)


def findings(report: Report, width: int, slowest: int = 0) -> str:
    """All that follows `validity`."""
    sections = triage.sections(report)
    tallies = "\n".join(tally(name, text, width) for name, text in triage.tallies(report))
    room = _HEIGHT - _FRAME - len(tallies.split("\n")) - 2 * len(sections)
    shown = zip(sections, _row_counts(sections, width, room), strict=True)
    parts = [*(_section(section, count, width) for section, count in shown), tallies]
    if slowest:
        parts.append(_slowest(report, slowest))
    return "\n" * (len(parts) > 1) + "\n\n".join(parts)


def conclusion(report: Report, width: int) -> str:
    outcome = words.outcome(report).upper()
    return tally(outcome, triage.verdict_line(report), width, words.outcome_style(report))


def tally(heading: str, text: str, width: int, style: str = "bold") -> str:
    lines = textwrap.wrap(
        one_line(text), width - _HEADING, break_long_words=False, break_on_hyphens=False
    )
    return headed(heading, ("\n" + " " * _HEADING).join(lines), style)


def headed(heading: str, text: str, style: str = "bold") -> str:
    """Not wrapped, so that a path or a command can be copied."""
    return (pad(paint(heading, style), _HEADING) + paint(text)).rstrip()


def _is_stacked(section: triage.Section, width: int) -> bool:
    """A crash is always given with its SQL: beside it where there is room, else on its own line."""
    return section.grave and width < _WIDE


def _row_counts(sections: list[triage.Section], width: int, room: int) -> list[int]:
    """Shares out `room` lines a row at a time, in the sections' order."""
    counts = [min(len(section.groups), _FEWEST_ROWS) for section in sections]
    heights = [1 + _is_stacked(section, width) for section in sections]
    room -= sum(map(mul, counts, heights))
    for _ in range(_MOST_ROWS - _FEWEST_ROWS):
        for at, section in enumerate(sections):
            if counts[at] < len(section.groups) and heights[at] <= room:
                counts[at] += 1
                room -= heights[at]
    return counts


def _section(section: triage.Section, shown: int, width: int) -> str:
    stacked = _is_stacked(section, width)
    groups = section.groups[:shown]
    counts = [f"{group.held:>5,}" for group in groups]
    places = [one_line(words.place(each.example.file, each.example.difference)) for each in groups]
    indent = 2 + max(map(len, counts)) + 2
    room = max(_LEAST_SQL, width - indent - max(map(cells, places)) - 2)
    names = [
        clip(one_line(group.name), room if width < _WIDE else room * 2 // 3) for group in groups
    ]
    room -= max(map(cells, names)) + 2
    rows, below = [], []
    for group, count, place, name in zip(groups, counts, places, names, strict=True):
        sql = one_line(group.example.difference.sql)
        beside = clip(sql, room) if room >= _LEAST_SQL and not stacked else ""
        style = words.verdict_style(group.example.difference.verdict)
        rows.append((count, paint(place, "cyan"), paint(name, style), paint(beside, "dim")))
        below.append(clip(sql, width - indent) if stacked else "")

    cut = f"; top {shown} of {len(section.groups):,}" * (shown < len(section.groups))
    extent = clip(section.extent + cut, width - len(section.title) - 2)
    lines = [f"{paint(section.title, 'bold')}  {paint(extent, 'dim')}"]
    for row, sql in zip(table(rows, right={0}).split("\n"), below, strict=True):
        lines += [row, " " * indent + paint(sql, "dim")] if sql else [row]
    return "\n".join(lines)


def _slowest(report: Report, count: int) -> str:
    rows = [
        (words.duration(file.seconds), paint(words.label(file), "cyan"), words.standing(file))
        for file in triage.slowest_files(report, count)
    ]
    return f"{paint('Slowest files', 'bold')}\n{table(rows, right={0})}\n"
