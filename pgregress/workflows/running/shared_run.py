"""One run on behalf of several processes that all want its report."""

import os
from pathlib import Path

from pgregress.model.options import RunOptions
from pgregress.model.plan import Plan
from pgregress.model.progress import Progress
from pgregress.model.report import Report
from pgregress.runs.report_file import load_report
from pgregress.server.locks import exclusively
from pgregress.workflows.run import execute_or_record, raise_if_interrupted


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
