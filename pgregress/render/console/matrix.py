"""This module draws one suite's runs on several server versions as one table."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from pgregress.model.report import Difference, FileReport, Report, Status
from pgregress.render import words
from pgregress.render.escape import one_line
from pgregress.render.style import clip, paint, room_beside, rule, table, terminal_width

_ROWS = 30


def matrix_table(reports: Mapping[str, Report], allowed: Collection[str] = ()) -> str:
    """Return the table for `reports`, which are keyed by version. `allowed` versions may fail."""
    width = terminal_width()
    rows = [["", *(paint(version, "bold") for version in reports), ""]]
    rows += _totals(reports, allowed)
    differing = list(_differing_rows(list(reports.values())))
    if differing:
        rows += [[""] * len(rows[0]), *differing[:_ROWS]]
    room = room_beside([row[:-1] for row in rows], width)
    rows = [[*row[:-1], paint(clip(row[-1], room), "dim") if room > 15 else ""] for row in rows]

    lines = [rule(paint("Versions", "bold"), width), table(rows)]
    if rest := differing[_ROWS:]:
        lines.append(paint(f"  and {len(rest):,} more that differ between versions", "dim"))
    elif not differing:
        lines.append("\nNo statement differs between the versions that ran.")
    return "\n".join(lines)


def _totals(reports: Mapping[str, Report], allowed: Collection[str]) -> list[list[str]]:
    results = [
        paint(f"{words.outcome(report)} (allowed)", "yellow")
        if report.exit_code and version in allowed
        else paint(words.outcome(report), words.outcome_style(report))
        for version, report in reports.items()
    ]
    legs = [report.files for report in reports.values()]
    files = (f"{sum(each.status is Status.MATCH for each in leg):,}/{len(leg):,}" for leg in legs)
    statements = (
        f"{sum(each.matched for each in leg):,}/{sum(each.statements for each in leg):,}"
        for leg in legs
    )
    unit = words.unit_of(file for leg in legs for file in leg)
    return [["result", *results, ""], ["files", *files, ""], [f"{unit}s", *statements, ""]]


def _differing_rows(reports: Sequence[Report]) -> Iterator[list[str]]:
    legs = [{file.key: file for file in report.files} for report in reports]
    for key in dict.fromkeys(key for leg in legs for key in leg):
        files = [leg.get(key) for leg in legs]
        present = [file for file in files if file]
        if len({_judged_against(file) for file in present}) > 1:
            name = paint(words.label(present[0]), "cyan")
            yield [
                name,
                *(paint(_judged_against(file) if file else "-", "dim") for file in files),
                "",
            ]
        yield from _statements([file if file and file.was_judged else None for file in files])


def _judged_against(file: FileReport) -> str:
    """Return the expected file's name, as two versions can each match a file of their own."""
    return (file.expected_file or "").rpartition("/")[2] if file.was_judged else file.status


def _statements(files: Sequence[FileReport | None]) -> Iterator[list[str]]:
    judged = [file for file in files if file]
    differing = {each.line: each for file in judged for each in file.differences}
    for line in sorted(differing):
        found = {id(file): file.differences_at(line, line) for file in judged}
        if len({tuple((d.verdict, d.actual) for d in each) for each in found.values()}) > 1:
            verdicts = (_verdict(found[id(file)]) if file else "-" for file in files)
            place = paint(words.place(judged[0], differing[line]), "cyan")
            yield [place, *verdicts, one_line(differing[line].sql)]


def _verdict(differences: list[Difference]) -> str:
    if not differences:
        return paint("match", "green")
    return paint(differences[0].verdict, words.verdict_style(differences[0].verdict))
