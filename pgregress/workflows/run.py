"""Runs a plan from end to end: endpoint, tests, verdicts, run folder."""

import os
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from pgregress.engine.client import client_for
from pgregress.engine.finish import Run, conclude, new_report
from pgregress.engine.snapshots import CachedStart, cached_start
from pgregress.host.exceptions import INTERRUPTED
from pgregress.host.locks import exclusively
from pgregress.host.signals import uninterrupted
from pgregress.model.errors import HarnessError, harness_error
from pgregress.model.options import DEFAULT_TIMEOUT, RunOptions, Selection
from pgregress.model.plan import Plan
from pgregress.model.progress import Progress
from pgregress.model.report import FileReport, Report, Status
from pgregress.model.transcript import Fault
from pgregress.psql.client import Supervisor, run_script
from pgregress.runs.folder import find_run, new_run
from pgregress.runs.report_file import load_report
from pgregress.script.output import first_line
from pgregress.server.base import Endpoint
from pgregress.server.environment import named_for
from pgregress.server.factory import open_endpoint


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
        from pgregress.engine.executor import Sitting
        from pgregress.engine.finish import record_run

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
        from pgregress.engine.finish import record_run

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


def only_failed(selection: Selection, plan: Plan) -> Selection:
    """`plan` is the plan for the whole `selection`."""
    report = load_report(find_run(plan.root))
    if report.command not in ("run", "gate") or report.suite.directory != str(plan.suite_dir):
        raise harness_error(
            f"the last run was `{report.command}` on {report.suite.directory}",
            "run this suite once without --failed",
        )
    failed = {file.name for file in report.files if _went_wrong(file)}
    names = tuple(test.name for test in plan.tests() if test.selected and test.name in failed)
    if not names:
        raise harness_error("--failed selects nothing: none of these tests failed in the last run")
    return replace(selection, tests=names, shard=None)


def _went_wrong(file: FileReport) -> bool:
    return not file.passed or (not file.gates and file.status is not Status.MATCH)


def run_once(plan: Plan, options: RunOptions, note: Path) -> Report:
    """The first to come runs the plan, and writes its run's folder in `note` for the others.

    Plans whose notes share a folder take turns on a DSN, as they need the same database.
    """
    turn = note.with_name("endpoint") if options.endpoint.dsn else note
    if not note.exists():
        with exclusively(turn.with_suffix(".lock")):
            if not note.exists():
                run = execute_or_record(plan, options, Progress())
                raise_if_interrupted(run.report)
                note.with_suffix(".new").write_bytes(bytes(run.folder))
                note.with_suffix(".new").replace(note)
                return run.report
    return load_report(Path(os.fsdecode(note.read_bytes())))


def render_script(script: bytes, options: RunOptions, cwd: Path) -> bytes:
    """As under psql, it runs in a DSN's own database, and what it does there stays."""
    spec = replace(options.endpoint, use_existing=bool(options.endpoint.dsn))
    with (
        TemporaryDirectory() as builddir,
        open_endpoint(spec, Progress()) as endpoint,
        endpoint.paths(cwd, Path(builddir), options.dlpath, [script]) as paths,
        endpoint.database() as database,
    ):
        client = client_for(endpoint, database, paths, Plan(cwd, cwd, ()), options)
        own = replace(
            client.options,
            env=named_for(client.options.env, "script"),
            timeout=DEFAULT_TIMEOUT if options.timeout is None else options.timeout,
        )
        transcript = (client.psql.run if client.psql else run_script)(script, own, Supervisor())
    for step in transcript.steps:
        if step.fault is Fault.INTERRUPTED:
            raise KeyboardInterrupt
        if step.fault is Fault.UNSUPPORTED:
            raise harness_error(step.detail, file="script", line=step.end_line)
    if transcript.exit_status and not transcript.steps:
        raise harness_error(f"cannot open the script's session: {first_line(transcript.output)}")
    return transcript.output
