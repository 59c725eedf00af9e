"""This module fills in the page. Statements go in as data, and a script draws those in view."""

import base64
import hashlib
import json
from collections.abc import Iterable
from importlib.resources import files
from urllib.parse import quote

from jinja2 import Environment, StrictUndefined

from pgregress.model.report import Difference, FileReport, Report
from pgregress.model.verdicts import TOLERABLE, Verdict
from pgregress.render import triage, words
from pgregress.render.escape import escape_controls, one_line
from pgregress.render.hunks import diff_rows
from pgregress.render.statement import remarks, sql_tokens

_DIFF_ROWS = 200
_BAR_PARTS = ("matched", "cosmetic", "wrong", "grave", "absent")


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
        # With "<" escaped, nothing in the data can end the script element that holds it.
        data=json.dumps(_data(report), separators=(",", ":")).replace("<", "\\u003c"),
        style=(assets / "page.css").read_text(encoding="utf-8"),
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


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
            counts[_severity(each.verdict)] += each.statements
            unjudged -= each.statements
        counts["absent"] += max(0, unjudged)
    return [{"name": name, "total": sum(each.values()), **each} for name, each in waves.items()]


def _severity(verdict: Verdict) -> str:
    """Return the CSS class that gives a verdict its colour."""
    if verdict is Verdict.NOT_RUN:
        return "absent"
    return "grave" if verdict in words.GRAVE else "cosmetic" if verdict in TOLERABLE else "wrong"


def _data(report: Report) -> dict[str, object]:
    return {
        "verdicts": {each: [_severity(each), words.MEANINGS[each]] for each in Verdict},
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
        "rows": [(kind, _escaped(old), _escaped(new)) for kind, old, new in rows[:_DIFF_ROWS]],
        "notes": _escaped(notes),
    }
    return {name: value for name, value in fields.items() if value}


def _escaped(texts: Iterable[str]) -> list[str]:
    return [escape_controls(text) for text in texts]
