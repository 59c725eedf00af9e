"""Findings as a run's files: a script for each surface, and entries for known divergences."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from pgregress.judge.gating import conclude_file
from pgregress.model.plan import Mode
from pgregress.model.report import Difference, Excuse, FileReport, Status
from pgregress.model.text import digest
from pgregress.model.verdicts import RANK
from pgregress.reference.answers import describe
from pgregress.reference.capture import SQLSTATE_ONLY, ShowsFault
from pgregress.reference.divergences import FILE_NAME, Divergence, format_divergences
from pgregress.reference.findings import Finding
from pgregress.reference.generate.samples import script_for
from pgregress.reference.generate.schema import TABLES, qualified
from pgregress.reference.servers import SHOW_NULLS
from pgregress.runs.folder import RESULTS


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda each: (RANK[each.symptom.verdict], -each.samples.total()))


def file_of(
    name: str, counts: Counter[str], findings: Iterable[Finding], folder: Path
) -> FileReport:
    """Each finding is one difference, which stands for all the samples of its group."""
    file = FileReport(name, Mode.STRICT, Status.MATCH, gates=True, counts=dict(counts))
    lines: list[str] = []
    for finding in worst_first(each for each in findings if each.samples[name]):
        first = f" (first in sample {finding.first[name]})" if name in finding.first else ""
        lines.append(" ".join(f"-- {finding.symptom.verdict}: {finding.group}{first}".split()))
        script, start = _script(finding)
        file.differences.append(_difference(finding, len(lines) + start + 1, finding.samples[name]))
        lines += [*script, ""]
    file.matched = counts["agreed"]
    file.statements = file.matched + sum(each.statements for each in file.differences)
    file.status = Status.DIFFERS if lines else Status.MATCH if file.matched else Status.NOT_RUN
    conclude_file(file)
    attach_script(file, lines, folder)
    return file


def attach_script(file: FileReport, lines: Sequence[str], folder: Path) -> None:
    """For a part of a report that comes from no file of the user's."""
    path, text = folder / RESULTS / f"{file.name}.sql", "\n".join(lines).encode()
    path.write_bytes(text)
    file.sql_file, file.sql_digest = str(path), digest(text)


def stale_entries(name: str, failures: list[str]) -> FileReport:
    return FileReport(name, Mode.STRICT, Status.DIFFERS, gates=True, failures=failures)


def write_divergences(folder: Path, findings: Sequence[Finding]) -> None:
    entries = []
    for each in findings:
        example = each.outcome.statement
        entries.append(
            Divergence(
                each.symptom.verdict, each.group, example.sql, example.parameters, example.types
            )
        )
    if entries:
        (folder / RESULTS / FILE_NAME).write_text(format_divergences(entries), encoding="utf-8")


def as_test(finding: Finding, schema: str) -> tuple[bytes, ShowsFault]:
    """The finding as a test, and how to tell that the test fails for it and not in its set-up."""
    lines, start = _script(finding)
    lines = [qualified(line, schema) for line in lines]
    own = set(lines[start:])
    if schema and finding.columns:
        lines = [f"CREATE SCHEMA {schema};", *lines, f"DROP SCHEMA {schema};"]
    text = "".join(f"{line}\n" for line in lines).encode()

    def shows_fault(_: bytes, differences: list[Difference]) -> bool:
        return any(each.sql in own for each in differences)

    reference = finding.outcome.reference
    errs = reference.sqlstate is not None
    shows_rows = bool(reference.rows or reference.table)
    settings = (SQLSTATE_ONLY if errs else b"") + (SHOW_NULLS if shows_rows else b"")
    return settings + text, shows_fault


def _script(finding: Finding) -> tuple[list[str], int]:
    columns, statement = finding.columns, finding.outcome.statement
    tables = [each.only(columns) for each in TABLES if set(each.columns) & set(columns)]
    lines, start = script_for(statement, tables)
    if statement.sql + ";" in lines[:start]:  # the finding is about the set-up itself
        start = lines.index(statement.sql + ";")
        return [*lines[: start + 1], lines[-1]], start
    return lines, start


def _difference(finding: Finding, line: int, samples: int) -> Difference:
    outcome = finding.outcome
    difference = describe(outcome.statement.sql, finding.symptom, outcome.reference, outcome.target)
    script = outcome.statement.script()
    difference.sql = "\n".join(script)
    difference.line, difference.end_line = line, line + len(script) - 1
    difference.statements, difference.group = samples, finding.group
    difference.message = difference.message or finding.group
    difference.excuse = Excuse.KNOWN if finding.known else None
    difference.gates = not finding.known
    return difference
