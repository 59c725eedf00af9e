"""The beginning and the end of a report: what ran where, and what it all comes to."""

import time
from dataclasses import dataclass
from pathlib import Path

from pgregress.model.plan import Plan
from pgregress.model.report import Report, SuiteInfo
from pgregress.model.text import digest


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
    if any(file.differences for file in report.files):
        from pgregress.judge.causes import trace_causes

        trace_causes(report.files)
    failed = not all(file.passed for file in report.files)
    report.exit_code = 2 if report.problems else int(failed)


def _plan_digest(plan: Plan) -> str:
    """The same on every machine that has the same campaign and SQL, whatever its line ends."""
    files = [plan.suite_dir / "sql" / f"{name}.sql" for name in plan.whole]
    files += [plan.campaign_file] if plan.campaign_file else []
    contents = [digest(file.read_bytes().replace(b"\r\n", b"\n")) for file in files]
    return digest(repr((plan.whole, contents)).encode())
