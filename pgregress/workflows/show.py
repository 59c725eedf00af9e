"""Finds one file, or some of its statements, in a run."""

from pathlib import Path

from pgregress.kinds.registry import reopen_unchanged
from pgregress.model.errors import harness_error
from pgregress.model.lines import LineSet
from pgregress.model.report import Difference, FileReport, Report, Status
from pgregress.model.transcript import Printout
from pgregress.suite.files import did_you_mean


def files_named(report: Report, target: str) -> tuple[list[FileReport], LineSet | None]:
    """What TEST[:LINE] means. Slices that stood alone make several files of one name."""
    names = list(dict.fromkeys(file.name for file in report.files))
    name, colon, numbers = target.rpartition(":")
    if target in names or not colon:
        name, colon = target, ""
    if name not in names:  # a path, as the shell completes it
        paths = (each for each in names if f"/{name}".endswith((f"/{each}.sql", f"/{each}.out")))
        name = max(paths, key=len, default=name)
    if name not in names:
        fix = did_you_mean(name, names, "run it first, or name another run with --run")
        raise harness_error(f'the run has no test "{name}"', fix)
    try:
        lines = LineSet.parse(numbers) if colon else None
    except ValueError as error:
        raise harness_error(str(error), f"write {name}:LINE") from error
    return [file for file in report.files if file.name == name], lines


def statements_at(
    report: Report, folder: Path, files: list[FileReport], lines: LineSet
) -> list[tuple[FileReport, Difference | Printout]]:
    """Every statement that has one of `lines`, in order."""
    found: list[tuple[FileReport, Difference | Printout]] = []
    for file in files:
        if file.only and not any(LineSet.parse(file.only).overlaps(*each) for each in lines.ranges):
            continue
        differences = [
            each for each in file.differences if lines.overlaps(each.line, each.end_line)
        ]
        covered = LineSet.of((each.line, each.end_line) for each in differences if each.statements)
        statements: list[Difference | Printout] = [*differences]
        if not all(covered.holds(*each) for each in lines.ranges):
            statements += (
                each
                for each in _printouts(report, folder, file)
                if lines.overlaps(*each[:2]) and not covered.overlaps(*each[:2])
            )
        found += ((file, each) for each in sorted(statements, key=lambda each: each.line))
    if not found:
        raise harness_error(
            f"no statement of {files[0].name} ran at line {lines}",
            "name any line within a statement; comments and inactive branches are in none",
        )
    return found


def _printouts(report: Report, folder: Path, file: FileReport) -> list[Printout]:
    """Return what ran. A report holds only what differs, so the rest is read from the result."""
    if file.status is Status.NOT_RUN or not file.result_file:
        raise harness_error(f"{file.name} has no output in this run")
    printouts = reopen_unchanged(report, file).printouts((folder / file.result_file).read_bytes())
    return [each for each in printouts if file.was_sent(each.line, each.end_line)]
