"""This module has the functions that `import pgregress` offers."""

import os
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import AnyStr

from msgspec.structs import replace

from pgregress.cli.parsing import as_flags, parse_flags
from pgregress.engine.executor import Executor, execute, raise_if_interrupted
from pgregress.engine.finish import Run
from pgregress.model.errors import raise_problems
from pgregress.model.options import Options, Selection
from pgregress.model.plan import Plan, PlannedTest
from pgregress.model.policy import Policy
from pgregress.model.progress import Progress
from pgregress.model.report import Report
from pgregress.runs.folder import invalidating
from pgregress.server.factory import open_server
from pgregress.suite.planning import plan_run

StrPath = str | os.PathLike[str]

# A run forks its workers, which must not inherit another thread's half-made connection or server.
_ONE_AT_A_TIME = threading.Lock()


def run(*tests: str, cwd: StrPath = ".", **keywords: object) -> Report:
    """Do what `pgregress run` does in `cwd`, but print nothing, and return the report.

    Differences are in the report, whose `exit_code` is then 1. What would be exit code 2 raises
    HarnessError.
    """
    selection, options = _parse(tests, cwd, keywords)
    with _ONE_AT_A_TIME, invalidating(options.out):
        report = execute(plan_run(selection, Progress()), options, Progress()).report
    raise_if_interrupted(report)
    raise_problems(report.problems)
    return report


def render_script(script: AnyStr, *, cwd: StrPath = ".", **keywords: object) -> AnyStr:
    """Return what `psql -X -a -q` prints for `script` under pg_regress, as in an expected file.

    It runs on a fresh private server, or in the DSN's own database, where its changes stay, as they
    would under psql. Text is taken to be UTF-8.
    """
    _, options = _parse((), cwd, keywords)
    options, root = replace(options, use_existing=bool(options.dsn)), Path(cwd).resolve()
    raw = script if isinstance(script, bytes) else script.encode(errors="surrogateescape")
    plan = Plan(root, root, ((PlannedTest("script", Path("script"), text=raw),),))
    with _ONE_AT_A_TIME, TemporaryDirectory() as folder, open_server(options, Progress()) as server:
        done = Run(plan, Policy("render", judges=False, cleans_up=False), Path(folder))
        Executor(done, options, server, Progress()).execute()
    raise_if_interrupted(done.report)
    raise_problems(done.report.problems)
    assert done.outcomes[0].transcript
    output = done.outcomes[0].transcript.output
    return output if isinstance(script, bytes) else output.decode(errors="surrogateescape")


def _parse(
    tests: Sequence[str], cwd: StrPath, keywords: Mapping[str, object]
) -> tuple[Selection, Options]:
    folder = Path(cwd).resolve()
    return parse_flags([*as_flags(keywords, folder), "--", *tests], folder)
