"""This module draws the regressions and the progress between two runs."""

from pgregress.model.report import Report
from pgregress.model.trends import Change, Changes, Trend
from pgregress.render import triage, words
from pgregress.render.console.summary import tally
from pgregress.render.escape import one_line
from pgregress.render.style import clip, paint, plural, room_beside, table, terminal_width

_HEADINGS = {
    Trend.REGRESSION: ("Regressions", "red"),
    Trend.UNREACHED: ("No longer run", "yellow"),
    Trend.UNSURE: ("New differences in files whose SQL changed", "yellow"),
    Trend.OTHER_VERDICT: ("Still differing, with another verdict", "yellow"),
    Trend.PROGRESS: ("Progress", "green"),
}


def changes_view(changes: Changes, before: Report, after: Report) -> str:
    width = terminal_width()
    by_trend = {trend: [c for c in changes.statements if c.trend is trend] for trend in Trend}
    parts = [_section(trend, found, width) for trend, found in by_trend.items() if found]
    files: dict[str, list[str]] = {}
    for reason, name in changes.caveats:
        files.setdefault(reason, []).append(name)
    for reason, names in files.items():
        parts.append(f"{paint(reason, 'bold')}\n  {paint(words.some(names, 20))}")
    totals = []
    for heading, report in (("Before", before), ("Now", after)):
        doubt = "; the run was not valid" if report.exit_code > 1 else ""
        totals.append(tally(heading, triage.matched_line(report) + doubt, width))
    totals.append(tally("Change", _balance(by_trend), width))
    return "\n\n".join([*parts, "\n".join(totals)])


def _section(trend: Trend, changes: list[Change], width: int) -> str:
    title, colour = _HEADINGS[trend]
    rows, texts = [], []
    for change in changes:
        difference = change.after or change.before
        assert difference
        was = change.before.verdict if change.before else "?" if trend is Trend.UNSURE else "match"
        now = change.after.verdict if change.after else "match"
        many = f" ({change.statements:,})" if change.statements > 1 else ""
        place = paint(f"{change.file}:{difference.line}", "cyan")
        rows.append((place, paint(f"{was} -> {now}{many}", colour)))
        texts.append(one_line(difference.case or difference.sql))
    room = max(20, room_beside(rows, width))
    full = [(*row, paint(clip(sql, room), "dim")) for row, sql in zip(rows, texts, strict=True)]
    extent = paint(plural(_count(changes), "statement"), "dim")
    return f"{paint(title, 'bold')}  {extent}\n{table(full)}"


def _balance(by_trend: dict[Trend, list[Change]]) -> str:
    parts = [
        plural(_count(by_trend[Trend.REGRESSION]), "regression"),
        f"{_count(by_trend[Trend.PROGRESS]):,} newly matching",
    ]
    if unreached := _count(by_trend[Trend.UNREACHED]):
        parts.append(f"{unreached:,} no longer run")
    if unsure := _count(by_trend[Trend.UNSURE]):
        parts.append(f"{unsure:,} newly differing in changed files")
    return ", ".join(parts)


def _count(changes: list[Change]) -> int:
    return sum(change.statements for change in changes)
