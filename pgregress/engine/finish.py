"""The beginning and the end of a report: what ran where, and what it all comes to."""

import re
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from pgregress.engine.job import Examined
from pgregress.model.errors import Problem
from pgregress.model.lines import LineSet
from pgregress.model.plan import Plan
from pgregress.model.report import Cause, FileReport, Report, Status, SuiteInfo
from pgregress.model.text import digest
from pgregress.model.verdicts import Verdict
from pgregress.render.junit import junit_xml
from pgregress.render.markdown import summary_markdown
from pgregress.runs.folder import DIFFS, JUNIT, SERVER_LOG, SUMMARY, mark_latest
from pgregress.runs.report_file import save_report, write_whole
from pgregress.server.log import ServerLog
from pgregress.suite.files import sql_file

if TYPE_CHECKING:
    from pgregress.kinds.script.layout import Layout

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


def vacuous_matches(report: Report) -> dict[str, LineSet]:
    """By file, the statements that match only because something before them went wrong."""
    return _trace(report, [file for file in report.files if file.only is None])


def layout_of(report: Report, file: FileReport, raw_sql: bytes) -> "Layout":
    """The statements of a judged file, as its expected file now shows them."""
    from pgregress.kinds.script.layout import layout_as_saved

    suite, expected = report.suite.directory, file.expected_file
    return layout_as_saved(raw_sql, Path(suite, expected).read_bytes() if expected else None)


def _trace(report: Report, files: list[FileReport]) -> dict[str, LineSet]:
    from pgregress.judge.tracer import Tracer

    shared, vacuous = Tracer(), {}
    for file in files:
        if file.status is not Status.NOT_RUN:
            tracer = shared if file.only is None else Tracer()  # that had a database of its own
            with suppress(OSError):  # causes are hints, and no reason to lose a report
                raw_sql = Path(report.suite.directory, file.sql_file).read_bytes()
                vacuous[file.name] = tracer.trace(file, layout_of(report, file, raw_sql))
    return vacuous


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


def record_run(report: Report, folder: Path, diffs: bytes, latest: bool = True) -> None:
    save_report(report, folder)
    write_whole(folder / DIFFS, diffs)
    write_whole(folder / SUMMARY, summary_markdown(report))
    write_whole(folder / JUNIT, junit_xml(report))
    if latest:
        mark_latest(Path(report.suite.root), folder)


_DISK_FULL = "53100"


def weigh_server_log(results: list[Examined], log: ServerLog) -> list[Problem]:
    if any(map(_crash_line, results)):
        _mark_bystanders(results, log.crashed_pids())
    problems = _blame_findings(results, log.valgrind_findings())
    if any(map(_may_lack_space, results)) and (full := log.lack_of_space()):
        problems.append(full)
    return problems


def _may_lack_space(examined: Examined) -> bool:
    return any(
        each.sqlstate == _DISK_FULL or each.verdict is Verdict.CRASH
        for each in examined.file.differences
    )


def _crash_line(examined: Examined) -> int | None:
    crashes = (d.line for d in examined.file.differences if d.verdict is Verdict.CRASH)
    return next(crashes, None)


def _mark_bystanders(results: list[Examined], crashed: set[int]) -> None:
    """One backend's crash ends every session; the log tells whose it was."""
    culprits = [i for i, each in enumerate(results) if crashed.intersection(each.backend_pids)]
    for index, each in enumerate(results):
        if not culprits or index in culprits:
            continue
        culprit = results[min(culprits, key=lambda other: abs(other - index))]
        cause = Cause(culprit.file.name, _crash_line(culprit) or 1, "bystander of a crash")
        for difference in each.file.differences:
            if difference.verdict is Verdict.CRASH:
                difference.cause = cause


def _blame_findings(results: list[Examined], findings: dict[int, str]) -> list[Problem]:
    """A memory error fails its test. Returns those that no test's backend made."""
    for each in results:
        for pid in each.backend_pids:
            if text := findings.pop(pid, None):
                each.file.failures.append(f"Valgrind found a memory error:\n{text.rstrip()}")
                each.file.passed = False
    return [
        Problem(
            f"Valgrind found a memory error in server process {pid}, which ran no test",
            f"see {SERVER_LOG}",
        )
        for pid in findings
    ]
