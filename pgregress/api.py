"""The functions that `import pgregress` offers."""

import os
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import AnyStr

from pgregress.cli.parsing import as_flags, parse_flags
from pgregress.engine.executor import execute, raise_if_interrupted
from pgregress.model.errors import HarnessError
from pgregress.model.options import Options, Selection
from pgregress.model.progress import Progress
from pgregress.model.report import Report
from pgregress.runs.folder import invalidating
from pgregress.suite.planning import plan_run
from pgregress.workflows.run import script_output

StrPath = str | os.PathLike[str]

# A run forks its workers, which must not inherit another thread's half-made connection or server.
_ONE_AT_A_TIME = threading.Lock()


def run(*tests: str, cwd: StrPath = ".", **keywords: object) -> Report:
    """Does what `pgregress run` does in `cwd`, but prints nothing.

    Differences are in the report, whose `exit_code` is then 1. What would be exit code 2 raises
    HarnessError.
    """
    selection, options = _parse(tests, cwd, keywords)
    with _ONE_AT_A_TIME, invalidating(options.out):
        report = execute(plan_run(selection, Progress()), options, Progress()).report
    raise_if_interrupted(report)
    if report.problems:
        raise HarnessError(*report.problems)
    return report


def render_script(script: AnyStr, *, cwd: StrPath = ".", **keywords: object) -> AnyStr:
    """What `psql -X -a -q` prints for `script` under pg_regress: the text of an expected file.

    It runs on a fresh private server, or in the DSN's own database. Text is taken to be UTF-8.
    """

    _, options = _parse((), cwd, keywords)
    raw = script if isinstance(script, bytes) else script.encode(errors="surrogateescape")
    with _ONE_AT_A_TIME:
        output = script_output(raw, options, Path(cwd).resolve())
    return output if isinstance(script, bytes) else output.decode(errors="surrogateescape")


def _parse(
    tests: Sequence[str], cwd: StrPath, keywords: Mapping[str, object]
) -> tuple[Selection, Options]:
    folder = Path(cwd).resolve()
    return parse_flags([*as_flags(keywords, folder), "--", *tests], folder)
