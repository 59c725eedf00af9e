"""Runs a plan from end to end: endpoint, tests, verdicts, run folder."""

import time
from contextlib import ExitStack

from pgregress.model.errors import HarnessError
from pgregress.model.options import RunOptions
from pgregress.model.plan import Plan
from pgregress.model.progress import Progress
from pgregress.model.report import Report
from pgregress.runs.folder import new_run
from pgregress.server.endpoint import Endpoint
from pgregress.server.mishaps import INTERRUPTED
from pgregress.server.opening import open_endpoint
from pgregress.server.signals import uninterrupted
from pgregress.workflows.running.fixtures import CachedStart, cached_start
from pgregress.workflows.running.outcome import Run, conclude, new_report


def execute(
    plan: Plan,
    options: RunOptions,
    progress: Progress,
    command: str = "run",
    latest: bool = True,
    endpoint: Endpoint | None = None,
) -> Run:
    """`latest` has the commands that read a run find this one. `endpoint` is one to reuse."""
    began = time.monotonic()
    report = new_report(plan, command)
    # A gate is evidence that its tests ran just now.
    start = cached_start(plan, options) if command == "run" else CachedStart()
    with ExitStack() as stack:
        endpoint = endpoint or stack.enter_context(
            open_endpoint(options.endpoint, progress, plan.endpoint, start.key)
        )
        folder = stack.enter_context(new_run(plan.root, options.out))

        # These take about as long to import as a private server takes to start.
        from pgregress.workflows.running.record import record_run
        from pgregress.workflows.running.sitting import Sitting

        sitting = Sitting(plan, options, progress, endpoint, folder, report)
        patches = sitting.run(start)
        with uninterrupted():
            conclude(report)
            report.seconds = round(time.monotonic() - began, 3)
            record_run(report, folder, patches, latest)
    return Run(report, folder)


def execute_or_record(
    plan: Plan, options: RunOptions, progress: Progress, command: str = "run", latest: bool = True
) -> Run:
    """A run that cannot even begin is recorded too, as invalid, for those who wait for it."""
    try:
        return execute(plan, options, progress, command, latest)
    except HarnessError as error:
        from pgregress.workflows.running.record import record_run

        report = new_report(plan, command)
        report.problems += error.problems
        conclude(report)
        with new_run(plan.root, options.out) as folder:
            record_run(report, folder, b"", latest)
        return Run(report, folder)


def raise_if_interrupted(report: Report) -> None:
    """A run takes Ctrl-C for itself, to save its report. Whatever called it must stop too."""
    if INTERRUPTED in report.problems:
        raise KeyboardInterrupt
