"""The functions that `import pgregress` offers."""

import os
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import AnyStr, Literal, TypedDict, Unpack

from pgregress.cli.parsing import as_flags, parse_flags
from pgregress.model.errors import HarnessError
from pgregress.model.options import RunOptions, Selection
from pgregress.model.progress import Progress
from pgregress.model.report import Report

StrPath = str | os.PathLike[str]

# A run forks its workers, which must not inherit another thread's half-made connection or server.
_ONE_AT_A_TIME = threading.Lock()


class Options(TypedDict, total=False):
    """Where and how to run. Each stands for a flag of `pgregress run`; None leaves it out."""

    dsn: str | None
    server_srcdir: str | None
    pg: str | int | None
    bindir: StrPath | None
    port: int | None
    dbname: str | None
    encoding: str | None
    locale: str | None
    extensions: Sequence[str]
    extension_dir: StrPath | None
    preload: Sequence[str]
    settings: Mapping[str, object]
    config_files: Sequence[StrPath]
    env: Mapping[str, str]
    dlpath: StrPath | None
    timeout: float | str | None
    serial: bool
    client: Literal["builtin", "psql"]
    psql: StrPath | None
    psql_version: str | None
    client_copy: bool
    client_inserts: bool


class RunKeywords(Options, total=False):
    """With those, what to run."""

    campaign: StrPath | None
    suite: StrPath | None
    schedules: Sequence[StrPath]
    waves: Sequence[int]
    modes: Sequence[str]
    shard: str | None
    strict: bool
    use_existing: bool
    restart_command: str | None
    valgrind: bool
    jobs: int | None
    out: StrPath | None


def run(*tests: str, cwd: StrPath = ".", **keywords: Unpack[RunKeywords]) -> Report:
    """Does what `pgregress run` does in `cwd`, but prints nothing.

    Differences are in the report, whose `exit_code` is then 1. What would be exit code 2 raises
    HarnessError.
    """
    from pgregress.suite.planning import plan_run
    from pgregress.workflows.run import execute, raise_if_interrupted

    selection, options = _parse(tests, cwd, keywords)
    with _ONE_AT_A_TIME:
        report = execute(plan_run(selection, Progress()), options, Progress()).report
    raise_if_interrupted(report)
    if report.problems:
        raise HarnessError(*report.problems)
    return report


def render_script(script: AnyStr, *, cwd: StrPath = ".", **keywords: Unpack[Options]) -> AnyStr:
    """What `psql -X -a -q` prints for `script` under pg_regress: the text of an expected file.

    It runs on a fresh private server, or in the DSN's own database. Text is taken to be UTF-8.
    """
    from pgregress.workflows import run

    _, options = _parse((), cwd, keywords)
    raw = script if isinstance(script, bytes) else script.encode(errors="surrogateescape")
    with _ONE_AT_A_TIME:
        output = run.render_script(raw, options, Path(cwd).resolve())
    return output if isinstance(script, bytes) else output.decode(errors="surrogateescape")


def _parse(
    tests: Sequence[str], cwd: StrPath, keywords: Mapping[str, object]
) -> tuple[Selection, RunOptions]:
    folder = Path(cwd).resolve()
    return parse_flags([*as_flags(keywords, folder), "--", *tests], folder)
