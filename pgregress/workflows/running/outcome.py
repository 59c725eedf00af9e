"""The beginning and the end of a report: what ran where, and what it all comes to."""

import re
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from pgregress.model.errors import Problem
from pgregress.model.lines import LineSet
from pgregress.model.plan import Plan
from pgregress.model.report import FileReport, Report, Status, SuiteInfo
from pgregress.model.text import digest
from pgregress.model.verdicts import Verdict
from pgregress.suite.files import sql_file

if TYPE_CHECKING:
    from pgregress.script.layout import Layout

_CANNOT_READ = re.compile(
    r"(?i)could not (?:open|stat)|no such file|no files found|permission denied"
)


@dataclass(frozen=True, slots=True)
class Run:
    report: Report
    folder: Path


def new_report(plan: Plan, command: str) -> Report:
    suite = SuiteInfo(
        directory=str(plan.suite_dir),
        root=str(plan.root),
        campaign=str(plan.campaign_file) if plan.campaign_file else None,
        upstream_tag=plan.upstream_tag,
        shard=plan.shard,
        whole=list(plan.whole),
        digest=_plan_digest(plan) if plan.shard else "",
    )
    started = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    return Report(command=command, started=started, suite=suite, warnings=list(plan.warnings))


def conclude(report: Report) -> None:
    """Traces causes across the files, and sets the exit code."""
    if differing := [file for file in report.files if file.differences]:
        _trace(report, differing)
        report.warnings += _unreadable_data(report, differing)
    failed = not all(file.passed for file in report.files)
    report.exit_code = 2 if report.problems else int(failed)


def hollow_matches(report: Report) -> dict[str, LineSet]:
    """By file, the statements that match only because something before them went wrong."""
    return _trace(report, [file for file in report.files if file.only is None])


def layout_of(report: Report, file: FileReport, raw_sql: bytes) -> "Layout":
    """The statements of a judged file, as its expected file now shows them."""
    from pgregress.script.layout import layout_as_saved

    suite, expected = report.suite.directory, file.expected_file
    return layout_as_saved(raw_sql, Path(suite, expected).read_bytes() if expected else None)


def _trace(report: Report, files: list[FileReport]) -> dict[str, LineSet]:
    from pgregress.judge.causes.tracer import Tracer

    shared, hollow = Tracer(), {}
    for file in files:
        if file.status is not Status.NOT_RUN:
            tracer = shared if file.only is None else Tracer()  # that had a database of its own
            with suppress(OSError):  # causes are hints, and no reason to lose a report
                raw_sql = Path(report.suite.directory, file.sql_file).read_bytes()
                hollow[file.name] = tracer.trace(file, layout_of(report, file, raw_sql))
    return hollow


def _unreadable_data(report: Report, files: list[FileReport]) -> list[Problem]:
    refusals = (
        (file, each)
        for file in files
        for each in file.differences
        if each.verdict is Verdict.UNEXPECTED_ERROR
        and f"{report.suite.directory}/" in each.message
        and _CANNOT_READ.search(each.message)
    )
    return [
        Problem(
            "the server cannot read the suite's data files",
            "give their place on the server with --server-srcdir, or send them with --client-copy",
            file.sql_file,
            each.line,
        )
        for file, each in islice(refusals, 1)
    ]


def _plan_digest(plan: Plan) -> str:
    """The same on every machine that has the same campaign and SQL, whatever its line ends."""
    files = [sql_file(plan.suite_dir, name) for name in plan.whole]
    files += [plan.campaign_file] if plan.campaign_file else []
    contents = [digest(file.read_bytes().replace(b"\r\n", b"\n")) for file in files]
    return digest(repr((plan.whole, contents)).encode())
