"""This module begins and ends a run: it gathers outcomes into a report, and writes its files."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from itertools import islice
from pathlib import Path

from msgspec import Struct, field

from pgregress.engine.job import Outcome
from pgregress.host.signals import uninterrupted
from pgregress.judge.gating import conclude
from pgregress.model.errors import Problem
from pgregress.model.lines import LineSet
from pgregress.model.plan import Plan
from pgregress.model.policy import Policy
from pgregress.model.report import Cause, FileReport, Report, SuiteInfo
from pgregress.model.transcript import Footprint
from pgregress.model.verdicts import Verdict
from pgregress.runs.folder import SERVER_LOG, mark_latest, new_run, write_reports
from pgregress.server.log import ServerLog

_CANNOT_READ = re.compile(
    r"(?i)could not (?:open|stat)|no such file|no files found|permission denied"
)
_DISK_FULL = "53100"


class Run(Struct):
    plan: Plan
    policy: Policy
    folder: Path
    report: Report = field(default_factory=Report)
    outcomes: list[Outcome] = []  # In the plan's order.
    logs: dict[Path | None, ServerLog] = {}  # By their files.
    # By test, the statements that match only by accident. They are found for `admit`.
    vacuous: dict[str, LineSet] = {}
    migrations_read: list[Footprint] = []
    began: float = field(default_factory=time.monotonic)


@contextmanager
def start_run(plan: Plan, policy: Policy, out: Path | None) -> Iterator[Run]:
    """Yield an empty run, whose folder is its own until the block ends."""
    suite = SuiteInfo(
        directory=str(plan.suite_dir),
        root=str(plan.root),
        expected_dir=str(plan.new_expected_dir) if plan.new_expected_dir else None,
        campaign=str(plan.campaign_file) if plan.campaign_file else None,
        upstream_tag=plan.upstream_tag,
        shard=plan.shard,
        whole=list(plan.whole),
        digest=plan.digest,
    )
    started = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    report = Report(command=policy.command, started=started, suite=suite, warnings=[*plan.warnings])
    with new_run(plan.root, out) as folder:
        yield Run(plan, policy, folder, report)


@uninterrupted()
def finish(run: Run) -> None:
    """Add what only the whole run can tell, decide the exit code, and write the reports."""
    report = run.report
    report.problems += run.plan.problems
    _trace_causes(run)
    report.files += (outcome.file for outcome in run.outcomes)
    required = {name for test in run.plan.tests() for name in test.requires}
    diffs = bytearray()
    for outcome in run.outcomes:
        file, start = outcome.file, len(diffs)
        file.prerequisite = file.name in required
        if outcome.hunks:
            names = (
                run.plan.suite_dir / (file.expected_file or ""),
                run.folder / str(file.result_file),
            )
            diffs += b"--- %b\n+++ %b\n" % tuple(map(bytes, names)) + outcome.hunks
            file.diff_span = start, len(diffs)
        _shorten_paths(file, run)
    report.warnings += [*_unreadable_data(report), *_other_version(run)]
    conclude(report)
    report.seconds = round(time.monotonic() - run.began, 3)
    if logs := [log.text() for log in run.logs.values() if log.file]:
        with suppress(OSError):  # On a full disk, saving the report fails too, and says so.
            (run.folder / SERVER_LOG).write_bytes(b"".join(logs))
    write_reports(report, run.folder, bytes(diffs))
    if run.policy.becomes_latest:
        mark_latest(run.plan.root, run.folder)


def _shorten_paths(file: FileReport, run: Run) -> None:
    """Make the paths within the suite relative, so that they hold in a copy of the project."""

    def short(path: str) -> str:
        return Path(path).as_posix().removeprefix(f"{run.plan.suite_dir.as_posix()}/")

    file.sql_file = short(file.sql_file)
    file.expected_file = file.expected_file and short(file.expected_file)
    file.includes = {
        short(path): digest
        for path, digest in file.includes.items()
        if "results" not in Path(short(path)).parts  # Other tests write there.
    }


def _trace_causes(run: Run) -> None:
    traced = [outcome for outcome in run.outcomes if outcome.printouts]
    if traced:
        from pgregress.judge.causes import Tracer  # A run in which all matches does without.
        from pgregress.judge.groups import group_errors
        from pgregress.judge.lucky_order import lucky_orders

        shared, by_name = Tracer(), {each.test.name: each for each in traced}
        for each in traced:
            tracer = shared if each.ran_after is None else Tracer()
            for earlier in filter(None, map(by_name.get, each.ran_after or ())):
                tracer.trace(deepcopy(earlier.file), earlier.printouts)
            vacuous = tracer.trace(each.file, each.printouts)
            if each.file.only is None and run.policy.finds_vacuous_matches:
                run.vacuous[each.file.name] = vacuous | lucky_orders(each.file, each.printouts)
        group_errors([(each.file, each.printouts) for each in traced])


def weigh_server_logs(run: Run) -> None:
    """Add what a private server's log says of crashes, memory errors and a full disk."""
    outcomes, problems = run.outcomes, run.report.problems
    crashed = any(map(_crash_line, outcomes))
    errors = (each.sqlstate for outcome in outcomes for each in outcome.file.differences)
    may_lack_space = crashed or _DISK_FULL in errors
    if crashed:
        _mark_bystanders(outcomes, {pid for log in run.logs.values() for pid in log.crashed_pids()})
    for log in run.logs.values():
        if may_lack_space and (full := log.lack_of_space()) and full not in problems:
            problems.append(full)
        if log.faulted_pids():
            from pgregress.engine.backtraces import add_backtraces  # Few runs need it.

            run.report.warnings += add_backtraces(log, outcomes, run.folder)
    for pid, text in blame_memory_errors(run, outcomes).items():
        problems.append(Problem(f"in server process {pid}, which ran no test: {text.rstrip()}"))


def blame_memory_errors(run: Run, outcomes: list[Outcome]) -> dict[int, str]:
    """Fail each of these tests whose backend has a report. Return the reports that are left."""
    found = {pid: text for log in run.logs.values() for pid, text in log.memory_errors().items()}
    for outcome in outcomes if found else ():
        for text in filter(None, (found.pop(pid, "").rstrip() for pid in outcome.backend_pids)):
            if text not in outcome.file.failures:
                outcome.file.failures.append(text)
    return found


def _crash_line(outcome: Outcome) -> int | None:
    crashes = (d.line for d in outcome.file.differences if d.verdict is Verdict.CRASH)
    return next(crashes, None)


def _mark_bystanders(outcomes: list[Outcome], crashed: set[int]) -> None:
    """Blame the tests that a crash disconnected on the test whose backend crashed."""
    culprits = [i for i, each in enumerate(outcomes) if crashed.intersection(each.backend_pids)]
    for index, each in enumerate(outcomes):
        if not culprits or index in culprits:
            continue
        culprit = outcomes[min(culprits, key=lambda other: abs(other - index))]
        cause = Cause(culprit.file.name, _crash_line(culprit) or 1, "bystander of a crash")
        for difference in each.file.differences:
            if difference.verdict is Verdict.CRASH:
                difference.cause = cause


def _other_version(run: Run) -> Iterator[Problem]:
    asked, major = run.plan.makefile_major, run.report.endpoint.major
    if asked and major and asked != major:
        cause = f"these are its tests for PostgreSQL {asked}, but the server is {major}"
        fix = f"put `pg: {major}` in the campaign, and install that version here"
        yield Problem(cause, fix, str(run.plan.makefile))


def _unreadable_data(report: Report) -> list[Problem]:
    refusals = (
        (file, each)
        for file in report.files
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
