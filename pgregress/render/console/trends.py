"""This module draws the regressions and the progress between two runs."""

from pgregress.model.trends import Trend
from pgregress.render import words
from pgregress.render.comparison import RunComparison, TrendSection
from pgregress.render.console.summary import tally
from pgregress.render.style import paint, table_with_text, terminal_width

_COLOURS = {Trend.REGRESSION: "red", Trend.PROGRESS: "green"}


def changes_view(comparison: RunComparison) -> str:
    width = terminal_width()
    parts = [_section(each, width) for each in comparison.sections]
    parts += (f"{paint(why, 'bold')}\n  {paint(names)}" for why, names in comparison.caveats)
    return "\n\n".join([*parts, "\n".join(tally(*each, width) for each in comparison.totals)])


def _section(section: TrendSection, width: int) -> str:
    colour = _COLOURS.get(section.trend, "yellow")
    rows = [
        (paint(f"{each.file}:{each.difference.line}", "cyan"), paint(each.transition, colour))
        for each in section.changes
    ]
    texts = [words.gist(each.difference) for each in section.changes]
    heading = f"{paint(section.title, 'bold')}  {paint(section.extent, 'dim')}"
    return f"{heading}\n{table_with_text(rows, texts, width)}"
