"""This module fills in the page. Statements go in as data, and a script draws those in view."""

import base64
import hashlib
from importlib.resources import files
from itertools import chain, zip_longest
from urllib.parse import quote_plus

from jinja2 import Environment, StrictUndefined

from pgregress.judge.ranking import groups_of
from pgregress.model.report import Category, Difference, FileReport, Report
from pgregress.render import triage, words
from pgregress.render.comparison import RunComparison
from pgregress.render.escape import escape_controls
from pgregress.render.failures import file_failure
from pgregress.render.html.data import page_data, severity

_FIRST_GROUPS = 25  # The rest are shown on request.
_FAILURES = 4
_WHOLE_FAILURES = 2  # So many differences that fail a run are drawn in full on its first screen.
_FIRST_TALLIES = ("Matched", "Of these")
_BAR_PARTS = ("matched", "lesser", "wrong", "grave", "absent")
_SORTS = {  # Each category has a word and a CSS class.
    Category.GRAVE: ("severe", "grave"),
    Category.WRONG: ("wrong", "wrong"),
    Category.TYPE: ("column type", "lesser"),
    Category.UNSUPPORTED: ("unsupported", "fresh"),
    Category.ERROR: ("error", "wrong"),
    Category.LESSER: ("lesser", "lesser"),
    Category.NOT_RUN: ("not run", "absent"),
}


def html_page(report: Report, comparison: RunComparison | None = None) -> str:
    assets, groups = files(__package__), groups_of(report)
    script = "".join((assets / name).read_text("utf-8") for name in ("cards.js", "page.js"))
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: escape_controls(value) if type(value) is str else value,
    )
    environment.filters["number"] = "{:,}".format
    environment.filters["fragment"] = lambda text: quote_plus(escape_controls(text))
    template = environment.from_string((assets / "page.html").read_text(encoding="utf-8"))
    return template.render(
        report=report,
        words=words,
        triage=triage,
        severity=severity,
        comparison=comparison,
        failed=_WhatFailed(report),
        groups=groups,
        first_groups=_FIRST_GROUPS,
        largest=max((group.count for group in groups), default=1),
        # Where most groups fail the run, a mark on each would tell nothing.
        marks_gating=2 * sum(bool(group.gating) for group in groups) <= len(groups),
        sorts=_SORTS,
        tallies=sorted(triage.tallies(report), key=lambda each: each[0] not in _FIRST_TALLIES),
        bars=_bars(report),
        data=page_data(report, comparison),
        style=(assets / "page.css").read_text(encoding="utf-8"),
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


class _WhatFailed:
    """This holds what the page's first panel says."""

    def __init__(self, report: Report) -> None:
        failures = [file_failure(file) for file in triage.failed_files(report)]
        self.any = bool(failures or report.migration_error)
        reasons = [(each.file, reason) for each in failures for reason in each.reasons]
        self.reasons, self.more_reasons = reasons[:_FAILURES], len(reasons[_FAILURES:])
        # The examples are of different troubles, and each file gives one before any gives two.
        worst = ([(f.file, each) for each in f.worth_showing(_FAILURES)] for f in failures)
        examples: dict[object, tuple[FileReport, Difference]] = {}
        for file, each in filter(None, chain(*zip_longest(*worst))):
            examples.setdefault(each.group or id(each), (file, each))
        self.examples = list(examples.values())[:_FAILURES]
        counts = [
            (file, count)
            for file in triage.failed_files(report)
            for count in (
                *(each.count for each in file.differences if each.gates),
                *(1 for _ in file.printed if file.gates),
            )
        ]
        self.drawn_whole = len(counts) <= _WHOLE_FAILURES
        total = sum(count for _, count in counts)
        self.count = total and words.units(total, (file for file, _ in counts))
        if new := sum(len(file.printed) for file in report.files if file.gates):
            self.count = f"{self.count}, {new:,} of them in new tests"


def _bars(report: Report) -> list[dict[str, object]]:
    """Return a row of the chart for each wave, which counts its statements by severity."""
    waves: dict[str, dict[str, int]] = {}
    unnamed = "All files" if all(file.wave is None for file in report.files) else "No wave"
    for file in sorted(report.files, key=lambda file: (file.wave is None, file.wave)):
        name = unnamed if file.wave is None else f"Wave {file.wave}"
        counts = waves.setdefault(name, dict.fromkeys(_BAR_PARTS, 0))
        counts["matched"] += file.matched
        unjudged = file.statements - file.matched
        for each in file.differences if file.was_judged else ():
            counts[severity(each.verdict)] += each.statements
            unjudged -= each.statements
        counts["absent"] += max(0, unjudged)
    return [{"name": name, "total": sum(each.values()), **each} for name, each in waves.items()]
