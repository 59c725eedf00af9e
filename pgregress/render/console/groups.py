"""This module draws what `show --group` prints: one group's statements, or all groups."""

import sys

from pgregress.judge.ranking import groups_of
from pgregress.model.report import Group, Report
from pgregress.render import triage, words
from pgregress.render.escape import one_line
from pgregress.render.statement import statement_view
from pgregress.render.style import has_colour, paint, rule, table_with_text

_DIFF_LINES = 30


def group_view(report: Report, group: Group, width: int, beside: bool) -> str:
    """Return the group's example in full, and then a line for each of its statements."""
    colour = has_colour(sys.stdout)
    example = statement_view(*report.at(group.example), width, beside, _DIFF_LINES, (), colour)
    rows, texts = [], []
    for file, difference in map(report.at, group.members):
        verdict, cause = difference.verdict, difference.cause
        many = f" ({difference.count:,})" if difference.count > 1 else ""
        rows.append(
            (
                paint(words.place(file, difference), "cyan"),
                paint(verdict + many, words.verdict_style(verdict)),
                paint(f"follows {cause.file}:{cause.line}" if cause else "", "dim"),
            )
        )
        texts.append(words.gist(difference))
    title = rule(paint(one_line(group.name), "bold"), width)
    extent = triage.extent(report, [group])
    return f"{example}\n\n{title}\n{table_with_text(rows, texts, width)}\n{paint(extent, 'bold')}"


def all_groups_view(report: Report) -> str:
    """Return every group, with its name uncut so that it can be given to --group."""
    groups = groups_of(report)
    lines = (f"{each.count:>7,}  {paint(one_line(each.name))}" for each in groups)
    return "\n".join([*lines, paint(triage.extent(report, groups), "bold")])
