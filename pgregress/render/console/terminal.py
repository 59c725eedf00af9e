"""What a run prints when it is over."""

import os
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from pgregress.model.report import Report, Status
from pgregress.render import triage, words
from pgregress.render.console import summary
from pgregress.render.failures import STATEMENTS, failure_view, file_failure, leading
from pgregress.render.style import echo, has_colour, paint, plural, terminal_width

_FILES = 40  # whose failures are shown
_STATEMENTS = 80  # shown of all files together


def print_outcome(report: Report, folder: Path, slowest: int = 0) -> None:
    """The diffs of whatever gates, then the summary."""
    width = terminal_width()
    for view in _failures(report, width):
        echo(f"\n{view}")
    if os.environ.get("GITHUB_ACTIONS") == "true":
        from pgregress.render.github import annotations

        # Past `echo`, which would defuse them.
        sys.stdout.buffer.write(annotations(report, os.environ.get("GITHUB_WORKSPACE")).encode())
    echo()
    echo(summary.validity(report, width), err=bool(report.problems))
    echo(_after_validity(report, folder, width, slowest))


def summary_view(report: Report, folder: Path, slowest: int = 0) -> str:
    """The summary of a run that is not on the screen already."""
    width = terminal_width()
    top = f"{summary.origin(report)}\n\n{summary.validity(report, width)}"
    return f"{top}\n{_after_validity(report, folder, width, slowest)}"


def _after_validity(report: Report, folder: Path, width: int, slowest: int) -> str:
    lines = [summary.findings(report, width, slowest)]
    lines.append(summary.headed("Run", words.nearby(folder)))
    if step := _next_step(report):
        is_latest = Path(".internal/pg-regress/latest").resolve() == folder.resolve()
        run = [] if is_latest else ["--run", words.nearby(folder)]
        lines.append(summary.headed("Next", shlex.join(["pgregress", *step, *run])))
    return "\n".join([*lines, summary.conclusion(report, width)])


def _next_step(report: Report) -> list[str]:
    """Where to start: at what gates, else at the top of the summary."""
    failed = [file for file in report.files if not file.passed]
    for file in failed:
        if shown := leading(file_failure(file), 1)[0]:
            return ["show", words.place(file, shown[0])]
    if any(file.status is Status.NEW for file in failed):
        return ["accept"]
    for section in triage.sections(report):
        example = section.groups[0].example
        return ["show", words.place(example.file, example.difference)]
    return []


def _failures(report: Report, width: int) -> Iterator[str]:
    # The summary names the files that did not run, which can be all of them.
    failed = [
        file
        for file in report.files
        if not file.passed
        and not (file.blocked_by or (report.problems and file.status is Status.NOT_RUN))
    ]
    each = min(STATEMENTS, _STATEMENTS // len(failed[:_FILES])) if failed else 0
    beside, highlight = report.policy.side_by_side, has_colour(sys.stdout)
    for file in failed[:_FILES]:
        yield failure_view(file_failure(file), width, each, beside=beside, highlight=highlight)
    if rest := failed[_FILES:]:
        names = words.some([words.label(file) for file in rest], 10)
        count = plural(len(rest), "more file")
        yield paint(f"{count} failed, as regression.diffs shows: {names}", "yellow")
