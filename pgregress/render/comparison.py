"""This module decides what a comparison of two runs says. Other modules draw it."""

from msgspec import Struct

from pgregress.model.report import Report
from pgregress.model.trends import Change, Trend, changes_between
from pgregress.render import triage, words
from pgregress.render.style import plural

_TITLES = {
    Trend.REGRESSION: "Regressions",
    Trend.UNREACHED: "No longer run",
    Trend.UNSURE: "New differences in files whose SQL changed",
    Trend.OTHER_VERDICT: "Still differing, with another verdict",
    Trend.PROGRESS: "Progress",
}


class TrendSection(Struct, frozen=True):
    trend: Trend
    title: str
    changes: list[Change]
    extent: str  # This says how many statements changed.


class RunComparison:
    def __init__(self, before: Report, after: Report, name: str) -> None:
        """`name` is what the user called the earlier run."""
        found, self.name = changes_between(before, after), name
        by_trend = {trend: [c for c in found.statements if c.trend is trend] for trend in Trend}
        counts = {trend: sum(c.statements for c in each) for trend, each in by_trend.items()}
        self.sections = [
            TrendSection(trend, _TITLES[trend], changes, words.units(counts[trend], after.files))
            for trend, changes in by_trend.items()
            if changes
        ]
        self.regressions = counts[Trend.REGRESSION]
        files: dict[str, list[str]] = {}
        for reason, file in found.caveats:
            files.setdefault(reason, []).append(file)
        self.caveats = [(reason, words.some(names, 20)) for reason, names in files.items()]
        self.totals = [("Before", _matched(before)), ("Now", _matched(after))]
        self.totals.append(("Change", _balance(counts)))

    @property
    def headline(self) -> str:
        return plural(self.regressions, "regression") if self.regressions else "no regressions"


def _matched(report: Report) -> str:
    return triage.matched_line(report) + ("; the run was not valid" if report.exit_code > 1 else "")


def _balance(counts: dict[Trend, int]) -> str:
    parts = [
        plural(counts[Trend.REGRESSION], "regression"),
        f"{counts[Trend.PROGRESS]:,} newly matching",
    ]
    if unreached := counts[Trend.UNREACHED]:
        parts.append(f"{unreached:,} no longer run")
    if unsure := counts[Trend.UNSURE]:
        parts.append(f"{unsure:,} newly differing in changed files")
    return ", ".join(parts)
