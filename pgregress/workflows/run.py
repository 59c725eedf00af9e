"""These are the ways of running that go beyond one call of the executor."""

import os
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from pgregress.engine.executor import Executor, execute_or_record, raise_if_interrupted
from pgregress.engine.finish import Run
from pgregress.host.files import exclusively, write_atomically
from pgregress.model.errors import HarnessError, harness_error
from pgregress.model.options import Options, Selection
from pgregress.model.plan import Plan, PlannedTest
from pgregress.model.policy import Policy
from pgregress.model.progress import Progress
from pgregress.model.report import FileReport, Report, Status
from pgregress.runs.folder import find_run
from pgregress.runs.report_file import load_report
from pgregress.server.factory import open_server


def only_failed(selection: Selection, plan: Plan) -> Selection:
    """`plan` is the plan for the whole `selection`."""
    report = load_report(find_run(plan.root))
    if not report.policy.can_be_rerun or report.suite.directory != str(plan.suite_dir):
        raise harness_error(
            f"the last run was `{report.command}` on {report.suite.directory}",
            "run this suite once without --failed",
        )
    failed = {file.name for file in report.files if _went_wrong(file)}
    names = tuple({t.name: None for t in plan.tests() if t.selected and t.name in failed})
    if not names:
        raise harness_error("--failed selects nothing: none of these tests failed in the last run")
    return replace(selection, tests=names, shard=None)


def _went_wrong(file: FileReport) -> bool:
    return not file.passed or (not file.gates and file.status is not Status.MATCH)


def run_once(plan: Plan, options: Options, note: Path) -> Report:
    """The first to come runs the plan, and writes its run's folder in `note` for the others.

    Plans whose notes share a folder take turns on a DSN, as they need the same database.
    """
    turn = note.with_name("endpoint") if options.dsn else note
    if not note.exists():
        with exclusively(turn.with_suffix(".lock")):
            if not note.exists():
                run = execute_or_record(plan, options, Progress())
                raise_if_interrupted(run.report)
                write_atomically(note, bytes(run.folder), durable=False)
                return run.report
    return load_report(Path(os.fsdecode(note.read_bytes())))


def script_output(script: bytes, options: Options, cwd: Path) -> bytes:
    """Return a script's output. As under psql, what it does in a DSN's own database stays."""
    options = replace(options, use_existing=bool(options.dsn))
    plan = Plan(cwd, cwd, ((PlannedTest("script", Path("script"), text=script),),))
    policy = Policy("render", judges=False, cleans_up=False)
    with TemporaryDirectory() as folder, open_server(options, Progress()) as server:
        run = Run(plan, policy, Path(folder))
        Executor(run, options, server, Progress()).execute()
    raise_if_interrupted(run.report)
    if run.report.problems:
        raise HarnessError(*run.report.problems)
    assert run.outcomes[0].transcript
    return run.outcomes[0].transcript.output
