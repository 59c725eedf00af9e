"""This module makes the data from which the page's script draws statements."""

import json
from collections.abc import Iterator
from typing import Any

from pgregress.judge.ranking import causes_of, groups_of
from pgregress.model.report import Difference, FileReport, Printed, Report
from pgregress.model.verdicts import GRAVE, TOLERABLE, Verdict
from pgregress.render import words
from pgregress.render.comparison import RunComparison
from pgregress.render.escape import escape_controls
from pgregress.render.hunks import ERROR_ON_ONE_SIDE, diff_rows
from pgregress.render.marks import Marked, Row, RowKind
from pgregress.render.statement import remarks, word_kinds
from pgregress.render.style import plural
from pgregress.render.table_diff import change_in_words

_DIFF_ROWS, _ROWS_BESIDE_AN_ERROR = 200, 16
_WIDTH = 150  # So many characters fit across a wide window.

Item = dict[str, Any]


def severity(verdict: Verdict) -> str:
    """Return the CSS class that gives a verdict its colour."""
    if verdict is Verdict.NOT_RUN:
        return "absent"
    return "grave" if verdict in GRAVE else "lesser" if verdict in TOLERABLE else "wrong"


def page_data(report: Report, comparison: RunComparison | None) -> str:
    """Return JSON whose `items` are the differences and the new tests' units, in order."""
    items: list[Item] = []
    indexes: dict[int, int] = {}  # This has the index of each difference's item, by its id.
    for number, file in enumerate(report.files):
        indexes |= {id(each): at for at, each in enumerate(file.differences, len(items))}
        place = {"file": number} | ({"gates": False} if report.kept_from_running(file) else {})
        items += (_difference(each) | place for each in file.differences)
        items += (_printed(file, each) | place for each in file.printed)
    for member, cause in causes_of(report).items():
        if cause and cause != member:
            items[indexes[id(report.at(member)[1])]]["cause"] = indexes[id(report.at(cause)[1])]
    groups = [
        (escape_controls(each.name), [indexes[id(report.at(member)[1])] for member in each.members])
        for each in groups_of(report)
    ]
    data = {
        "files": [
            _texts(name=f.name, label=words.label(f), unit=f.unit, result=words.how_it_went(f))
            for f in report.files
        ],
        "verdicts": {each: [severity(each), words.MEANINGS[each]] for each in Verdict}
        | {"new": ["fresh", "it has no expected output yet"], "match": ["matched", ""]},
        "words": word_kinds(each.get("sql", "") for each in items),
        "items": items,
        "groups": groups,
        "trends": dict(_trends(report, comparison, indexes)) if comparison else {},
    }
    # With "<" escaped, nothing in the data can end the script element that holds it.
    return _json(data).replace("<", "\\u003c")


def _trends(
    report: Report, comparison: RunComparison, indexes: dict[int, int]
) -> Iterator[tuple[str, object]]:
    """Yield each trend's title and changes. A change names its item, or else is a whole one."""
    files = {file.name: number for number, file in enumerate(report.files)}
    for section in comparison.sections:
        changes = []
        for change in section.changes:
            each, item = change.difference, {"count": change.statements, "was": change.transition}
            if change.after:
                changes.append(item | {"item": indexes[id(each)]})
            else:
                place = {"file": files[change.file], "line": each.line, "end": each.end_line}
                changes.append(item | place | _texts(verdict="match", sql=each.sql, name=each.case))
        yield section.trend, (section.title, changes)


def _difference(each: Difference) -> Item:
    rows = [] if each.verdict is Verdict.NOT_RUN and not each.edit else diff_rows(each, _WIDTH)
    most = _ROWS_BESIDE_AN_ERROR if each.verdict in ERROR_ON_ONE_SIDE else _DIFF_ROWS
    if len(rows) > most:
        rows[most:] = [Row(RowKind.GAP, (plural(len(rows) - most, "more line"),))]
    shown = [
        (kind, _escaped(old)) if kind is RowKind.SAME else (kind, _escaped(old), _escaped(new))
        for kind, old, new in rows
    ]
    texts = _texts(
        verdict=each.verdict,
        name=each.case,
        excuse=each.excuse and words.EXCUSES[each.excuse],
        sqlstate=each.sqlstate,
        sql=each.sql.rstrip("\n"),
        expected=each.expected,
        actual=each.actual,
        change=change_in_words(each),
        notes="\n".join(note for note in remarks(each) if note != words.MEANINGS[each.verdict]),
        # The rows stay text until they are drawn, so that a large page opens quickly.
        rows=_json(shown) if shown else "",
    )
    return {
        "line": each.line,
        "end": each.end_line,
        "count": each.count,
        "gates": each.gates,
    } | texts


def _printed(file: FileReport, each: Printed) -> Item:
    texts = _texts(verdict="new", sql=each.sql.rstrip("\n"), actual=each.output, error=each.error)
    return {"line": each.line, "end": each.end_line, "count": 1, "gates": file.gates} | texts


def _texts(**texts: str | None) -> Item:
    return {name: escape_controls(text) for name, text in texts.items() if text}


def _escaped(line: Marked) -> list[str]:
    return list(map(escape_controls, line))


def _json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))
