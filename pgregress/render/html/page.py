"""Fills the page. Statements go in as data, and its script draws only those that are in view."""

import base64
import hashlib
import json
from dataclasses import dataclass
from importlib.resources import files
from urllib.parse import quote

from jinja2 import Environment, StrictUndefined

from pgregress.model.report import Difference, FileReport, Report
from pgregress.model.verdicts import Verdict
from pgregress.render import triage, words
from pgregress.render.escape import escape_controls, one_line
from pgregress.render.highlight import sql_tokens
from pgregress.render.hunks import diff_rows
from pgregress.render.statement import remarks

_DIFF_ROWS = 200


@dataclass(slots=True)
class _Bar:
    """A row of the chart: statements by how they fared."""

    name: str
    matched: int = 0
    cosmetic: int = 0
    wrong: int = 0
    grave: int = 0
    absent: int = 0

    @property
    def total(self) -> int:
        return self.matched + self.cosmetic + self.wrong + self.grave + self.absent


def html_page(report: Report) -> str:
    assets = files(__package__)
    script = (assets / "page.js").read_text(encoding="utf-8")
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: escape_controls(value) if type(value) is str else value,
    )
    environment.filters["number"] = "{:,}".format
    environment.filters["fragment"] = lambda text: quote(escape_controls(text))
    template = environment.from_string((assets / "page.html").read_text(encoding="utf-8"))
    return template.render(
        report=report,
        words=words,
        triage=triage,
        bars=_bars(report),
        data=_script_safe(_data(report)),
        style=(assets / "page.css").read_text(encoding="utf-8"),
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _bars(report: Report) -> list[_Bar]:
    bars: dict[int | None, _Bar] = {}
    for file in sorted(report.files, key=lambda file: (file.wave is None, file.wave)):
        unnamed = "No wave" if bars else "All files"
        bar = bars.setdefault(
            file.wave, _Bar(unnamed if file.wave is None else f"Wave {file.wave}")
        )
        bar.matched += file.matched
        unjudged = file.statements - file.matched
        for each in file.differences if file.was_judged else ():
            severity = words.severity(each.verdict)
            setattr(bar, severity, getattr(bar, severity) + each.statements)
            unjudged -= each.statements
        bar.absent += max(0, unjudged)
    return list(bars.values())


def _data(report: Report) -> dict[str, object]:
    return {
        "verdicts": {each: [words.severity(each), words.MEANINGS[each]] for each in Verdict},
        "differences": [
            _difference(file, each) for file in report.files for each in file.differences
        ],
    }


def _difference(file: FileReport, difference: Difference) -> dict[str, object]:
    rows = [] if difference.verdict is Verdict.NOT_RUN else diff_rows(difference)
    notes = list(remarks(difference))
    if len(rows) > _DIFF_ROWS:
        notes.append(f"`pgregress show {words.place(file, difference)}` has the whole diff")
    fields = {
        "file": escape_controls(file.name),
        "line": difference.line,
        "verdict": difference.verdict,
        "gates": difference.gates,
        "excuse": difference.excuse,
        "sqlstate": difference.sqlstate and one_line(difference.sqlstate),
        "group": escape_controls(difference.group),
        "cause": difference.cause
        and f"{escape_controls(difference.cause.file)}:{difference.cause.line}",
        "sql": list(sql_tokens(escape_controls(difference.sql.rstrip("\n")))),
        "rows": [
            (
                row.kind,
                list(map(escape_controls, row.expected)),
                list(map(escape_controls, row.actual)),
            )
            for row in rows[:_DIFF_ROWS]
        ],
        "notes": list(map(escape_controls, notes)),
    }
    return {name: value for name, value in fields.items() if value}


def _script_safe(data: object) -> str:
    """JSON in which nothing can end the script element that holds it."""
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
