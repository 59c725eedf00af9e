"""Annotations for GitHub Actions, which it shows on the lines of a pull request."""

import os
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from pgregress.model.report import FileReport, Report
from pgregress.render import words
from pgregress.render.escape import for_workflow
from pgregress.render.failures import file_failure, leading, plain_text

_MOST = 50  # GitHub keeps no more of one job
_OF_A_FILE = 3


def annotations(report: Report, workspace: str | None = None) -> str:
    return "".join(islice(_annotations(report, Path(workspace or os.getcwd())), _MOST))


def _annotations(report: Report, workspace: Path) -> Iterator[str]:
    for problem in report.problems:
        yield _error(str(problem), title="pgregress could not do its job")
    for file in report.files:
        if not file.passed:
            path = Path(report.suite.directory, file.sql_file)
            if path.is_relative_to(workspace):
                path = path.relative_to(workspace)
            yield from _of_file(file, path.as_posix())


def _of_file(file: FileReport, path: str) -> Iterator[str]:
    failure = file_failure(replace(file, notes=[], server_log=[]))
    if failure.reasons:
        yield _error("\n".join(failure.reasons), file=path, title=words.label(file))
    for each in leading(failure, _OF_A_FILE)[0]:
        heading, _, text = plain_text(replace(failure, differences=[each], reasons=[])).partition(
            "\n"
        )
        title = heading.strip("─ ")
        yield _error(text, file=path, line=each.line, endLine=each.end_line, title=title)


def _error(message: str, **properties: object) -> str:
    pairs = (
        f"{key}={for_workflow(str(each), is_property=True)}" for key, each in properties.items()
    )
    return f"::error {','.join(pairs)}::{for_workflow(message)}\n"
