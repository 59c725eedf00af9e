"""Annotations for GitHub Actions, which it shows on the lines of a pull request."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from pgregress.model.report import FileReport, Report
from pgregress.render import words
from pgregress.render.escape import for_workflow
from pgregress.render.failures import file_failure, leading, statement_text

_MOST = 50  # GitHub keeps no more of one job
_OF_A_FILE = 3


def annotations(report: Report, workspace: str | None = None) -> str:
    return "".join(islice(_annotations(report, Path(workspace or os.getcwd())), _MOST))


def _annotations(report: Report, workspace: Path) -> Iterator[str]:
    for problem in report.problems:
        yield _error(str(problem), title="pgregress could not do its job")
    # GitHub shows ten for a step, so each file gets its first before any gets a second.
    of_files = [_of_file(report, file, workspace) for file in report.files if not file.passed]
    for _ in range(_OF_A_FILE + 1):
        yield from filter(None, (next(each, None) for each in of_files))


def _of_file(report: Report, file: FileReport, workspace: Path) -> Iterator[str]:
    path = Path(report.suite.directory, file.sql_file)
    name = (path.relative_to(workspace) if path.is_relative_to(workspace) else path).as_posix()
    failure = file_failure(file)
    for each in leading(failure, _OF_A_FILE)[0]:
        title, text = statement_text(failure, each)
        yield _error(text, file=name, line=each.line, endLine=each.end_line, title=title)
    if failure.reasons:
        yield _error("\n".join(failure.reasons), file=name, title=words.label(file))


def _error(message: str, **properties: object) -> str:
    pairs = (
        f"{key}={for_workflow(str(each), is_property=True)}" for key, each in properties.items()
    )
    return f"::error {','.join(pairs)}::{for_workflow(message)}\n"
