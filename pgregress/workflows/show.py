"""Finds one file, or some of its statements, in a run."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pgregress.kinds.script.kind import Case
from pgregress.kinds.script.layout import Layout, layout
from pgregress.model.errors import harness_error
from pgregress.model.lines import LineSet
from pgregress.model.plan import PlannedTest, Skip
from pgregress.model.report import Difference, FileReport, Report, Status
from pgregress.model.text import shown
from pgregress.suite.files import did_you_mean
from pgregress.workflows.past_runs import skipped_lines, sql_as_run


@dataclass(frozen=True, slots=True)
class Printed:
    """A statement that ran and has no difference."""

    line: int
    end_line: int
    sql: str
    output: str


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
) -> list[tuple[FileReport, Difference | Printed]]:
    """Every statement that has one of `lines`, in order."""
    found: list[tuple[FileReport, Difference | Printed]] = []
    for file in files:
        if file.only and not any(LineSet.parse(file.only).overlaps(*each) for each in lines.ranges):
            continue
        differences = [
            each for each in file.differences if lines.overlaps(each.line, each.end_line)
        ]
        covered = LineSet.of((each.line, each.end_line) for each in differences if each.statements)
        statements: list[Difference | Printed] = [*differences]
        if not all(covered.holds(*each) for each in lines.ranges):
            statements += _printed(_layout(report, folder, file), lines, covered)
        found += ((file, each) for each in sorted(statements, key=lambda each: each.line))
    if not found:
        raise harness_error(
            f"no statement of {files[0].name} ran at line {lines}",
            "name any line within a statement; comments and inactive branches are in none",
        )
    return found


def _layout(report: Report, folder: Path, file: FileReport) -> Layout:
    """A report holds only what differs. The rest is read from the SQL and the result."""
    if file.status is Status.NOT_RUN or not file.result_file:
        raise harness_error(f"{file.name} has no output in this run")
    path = Path(report.suite.directory, file.sql_file)
    raw = sql_as_run(report, file)
    output = (folder / file.result_file).read_bytes()
    only = LineSet.parse(file.only) if file.only else None
    test = PlannedTest(file.name, path, skips=(Skip(skipped_lines(file), ""),), only=only)
    return layout(Case(test, raw, [(file.result_file, output)]).script(), output)


def _printed(script: Layout, lines: LineSet, covered: LineSet) -> Iterator[Printed]:
    output, anchors = script.expected, script.anchors
    for index, block in enumerate(script.blocks):
        span = block.line, block.end_line
        if block.counts and lines.overlaps(*span) and not covered.overlaps(*span):
            later = (anchors[at] for at in range(index + 1, len(anchors)))
            end = next((each.start for each in later if each), len(output))
            anchor = anchors[index]
            printed = output[anchor.echo_end : end] if anchor else b""
            yield Printed(*span, shown(block.text), shown(printed))
