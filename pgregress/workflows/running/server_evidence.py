"""What a private server's log adds to the verdicts, once all tests have run."""

from pgregress.model.errors import Problem
from pgregress.model.report import Cause
from pgregress.model.verdicts import Verdict
from pgregress.runs.folder import SERVER_LOG
from pgregress.server.log import ServerLog
from pgregress.workflows.running.examine import Examined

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
