"""The phrases that every output shares. All are plain text, still to be escaped."""

import os
from collections.abc import Sequence
from pathlib import Path

from pgregress.model.report import Cause, Difference, EndpointInfo, FileReport, Report, Status
from pgregress.model.verdicts import TOLERABLE, Verdict
from pgregress.render.style import plural

MEANINGS = {
    Verdict.CRASH: "the connection was lost",
    Verdict.TIMEOUT: "it passed its deadline",
    Verdict.INTERNAL: "the error looks like the engine's own bug",
    Verdict.WRONG_RESULT: "other rows or values",
    Verdict.MISSING_ERROR: "it should have failed and did not",
    Verdict.UNEXPECTED_ERROR: "it should have worked and failed",
    Verdict.OTHER_ERROR: "it failed with another message",
    Verdict.HEADER: "only column names differ",
    Verdict.ORDER: "the same rows in another order",
    Verdict.PLAN: "EXPLAIN output differs",
    Verdict.NOTICE: "only notices or warnings differ",
    Verdict.ERROR_DETAIL: "DETAIL, HINT or CONTEXT differ",
    Verdict.POSITION: "only the error's position differs",
    Verdict.WHITESPACE: "only spaces at line ends differ",
    Verdict.NOT_RUN: "it was skipped or never reached",
}
GRAVE = (Verdict.CRASH, Verdict.TIMEOUT, Verdict.INTERNAL)


def severity(verdict: Verdict) -> str:
    if verdict is Verdict.NOT_RUN:
        return "absent"
    return "grave" if verdict in GRAVE else "cosmetic" if verdict in TOLERABLE else "wrong"


def verdict_style(verdict: Verdict) -> str:
    return {"grave": "magenta", "wrong": "red"}.get(severity(verdict), "yellow")


def label(file: FileReport) -> str:
    """The file's name; for a slice that stood alone, which can be one of several, its id too."""
    return f"{file.name}[{file.slices[0].id}]" if file.only and file.slices else file.name


def place(file: FileReport, difference: Difference) -> str:
    return f"{file.name}:{difference.line}"


def follows(cause: Cause) -> str:
    reason = f" ({cause.reason})" if cause.reason else ""
    return f"probably follows from {cause.file}:{cause.line}{reason}"


def standing(file: FileReport) -> str:
    """How much of a file matched."""
    if file.status is Status.NEW:
        return "no expected file"
    if file.status is Status.NOT_RUN:
        return (
            f"did not run, as it requires {file.blocked_by}" if file.blocked_by else "did not run"
        )
    everything = plural(file.statements, "statement")
    if file.status is Status.MATCH and file.matched == file.statements:
        return everything
    return f"{file.matched:,} of {everything} matched"


def outcome(report: Report) -> str:
    """Return the run's result in a word. Where nothing gated, nothing can have passed."""
    success = "passed" if report.anything_gates else "done"
    return {0: success, 1: "failed"}.get(report.exit_code, "invalid")


def outcome_style(report: Report) -> str:
    return {"passed": "bold green", "done": "bold"}.get(outcome(report), "bold red")


def origin(report: Report) -> dict[str, str]:
    """What ran, and where."""
    generated = report.policy.generated
    facts = {
        "suite": "" if generated else suite_line(report),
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
    """The path as seen from the current folder, if it lies below that."""
    return str(path).removeprefix(os.getcwd() + os.sep)


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds // 60:.0f} min {seconds % 60:.0f} s"


def share(part: int, whole: int) -> str:
    """Rounded down, so that nothing short of everything reads as 100%."""
    return f"{part * 1000 // whole / 10:g}%" if whole else "0%"


def some(names: Sequence[str], limit: int = 5) -> str:
    rest = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest
