"""This module has the phrases that all outputs share. The caller must still escape them."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from pgregress.model.report import (
    Difference,
    EndpointInfo,
    Excuse,
    FileReport,
    MigrationsInfo,
    Report,
    Status,
)
from pgregress.model.verdicts import GRAVE, TOLERABLE, Verdict
from pgregress.render.escape import one_line
from pgregress.render.style import plural

MEANINGS = {
    Verdict.CRASH: "the connection was lost",
    Verdict.TIMEOUT: "it passed its deadline",
    Verdict.INTERNAL: "the error looks like the engine's own bug",
    Verdict.WRONG_RESULT: "other rows or values",
    Verdict.MISSING_ERROR: "it should have failed and did not",
    Verdict.UNEXPECTED_ERROR: "it should have worked and failed",
    Verdict.OTHER_ERROR: "it failed with another message",
    Verdict.TYPE: "a column has another type",
    Verdict.HEADER: "only column names differ",
    Verdict.ORDER: "the same rows in another order",
    Verdict.PLAN: "EXPLAIN output differs",
    Verdict.NOTICE: "only notices or warnings differ",
    Verdict.ERROR_DETAIL: "DETAIL, HINT or CONTEXT differ",
    Verdict.POSITION: "only the error's position differs",
    Verdict.WHITESPACE: "only spaces at line ends differ",
    Verdict.NOT_RUN: "it was skipped or never reached",
}
EXCUSES = {Excuse.TOLERATED: "tolerated", Excuse.KNOWN: "known", Excuse.SKIP: "skipped"}


def verdict_style(verdict: Verdict) -> str:
    if verdict in GRAVE:
        return "magenta"
    return "yellow" if verdict in TOLERABLE or verdict is Verdict.NOT_RUN else "red"


def label(file: FileReport) -> str:
    """Return the file's name, with the slice's id if the entry is a slice that ran alone."""
    return f"{file.name}[{file.slices[0].id}]" if file.only and file.slices else file.name


def place(file: FileReport, difference: Difference) -> str:
    return f"{file.name}:{difference.line}"


def gist(difference: Difference) -> str:
    """Return one line by which a reader knows the unit: its name, or else its SQL."""
    return one_line(difference.case or difference.sql[:1000] or difference.message)


def unit_of(files: Iterable[FileReport]) -> str:
    return common_unit(file.unit for file in files)


def common_unit(each: Iterable[str]) -> str:
    """Return the noun for a total of these units. Units of several kinds are called checks."""
    nouns = set(each) or {"statement"}
    return nouns.pop() if len(nouns) == 1 else "check"


def units(count: int, files: Iterable[FileReport]) -> str:
    return plural(count, unit_of(files))


def migrations_line(migrations: MigrationsInfo) -> str:
    what = plural(migrations.files, "migration") if migrations.files else "the migrations"
    if migrations.cached:
        return f"Restored {what} from the cache."
    return f"Loaded {what} in {duration(migrations.seconds)}."


def how_it_went(file: FileReport) -> str:
    """Return how much of a file matched, or why it was not judged."""
    if file.status is Status.NEW:
        errors = sum(bool(each.error) for each in file.printed)
        return f"no expected file, {plural(errors, 'error')}" if errors else "no expected file"
    if file.status is Status.NOT_RUN:
        why = f", as it requires {file.blocked_by}" if file.blocked_by else ""
        return f"did not run{why}"
    everything = plural(file.statements, file.unit)
    if file.status is Status.MATCH and file.matched == file.statements:
        return everything
    return f"{file.matched:,} of {everything} matched"


def outcome(report: Report) -> str:
    """Return the run's result in a word. A run in which nothing gates is only "done"."""
    success = "passed" if report.anything_gates else "done"
    return {0: success, 1: "failed"}.get(report.exit_code, "invalid")


def outcome_style(report: Report) -> str:
    return "bold red" if report.exit_code else "bold green" if report.anything_gates else "bold"


def origin(report: Report) -> dict[str, str]:
    """Return what ran and on which servers, as texts under their headings."""
    facts = {
        "suite": "" if report.policy.generated else suite_line(report),
        "endpoint": _endpoint_line(report.endpoint),
        "reference": _endpoint_line(report.reference) if report.reference else "",
        "seed": "" if report.seed is None else str(report.seed),
    }
    return {name: text for name, text in facts.items() if text}


def suite_line(report: Report) -> str:
    suite = report.suite
    parts = [nearby(suite.campaign or suite.directory)]
    if suite.upstream_tag:
        parts.append(f"upstream {suite.upstream_tag}")
    if suite.shard:
        parts.append(f"shard {suite.shard[0]}/{suite.shard[1]}")
    return ", ".join(parts)


def _endpoint_line(endpoint: EndpointInfo) -> str:
    parts = [endpoint.description]
    version = endpoint.server_version.partition(" ")[0]
    if version not in endpoint.description:
        parts.append(f"version {version}")
    if endpoint.database and "database" not in endpoint.description:
        parts.append(f"database {endpoint.database}")
    if endpoint.client == "psql":
        parts.append(f"through psql {endpoint.psql_version}".rstrip())
    return ", ".join(parts)


def nearby(path: str | Path) -> str:
    """Return the path relative to the current folder, if it lies below that."""
    return str(path).removeprefix(os.getcwd() + os.sep)


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    minutes, rest = divmod(round(seconds), 60)
    return f"{seconds:.1f} s" if seconds < 120 else f"{minutes} min {rest} s"


def share(part: int, whole: int) -> str:
    """Return a percentage, rounded down so that nothing short of everything reads as 100%."""
    return f"{part * 1000 // whole / 10:g}%" if whole else "0%"


def some(names: Sequence[str], limit: int = 5) -> str:
    rest = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest
