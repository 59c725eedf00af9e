"""The run that a command is to read, and the files that it was made from."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pgregress.kinds.registry import reopen_unchanged
from pgregress.model.errors import HarnessError, harness_error
from pgregress.model.lines import LineSet
from pgregress.model.options import Selection
from pgregress.model.report import Difference, FileReport, Report, Status
from pgregress.model.transcript import Printout
from pgregress.runs.folder import RUNS, find_run
from pgregress.runs.report_file import load_report
from pgregress.suite.locate import BUNDLED, Location, enclosing_project, locate, package_base
from pgregress.suite.user_input import did_you_mean


@dataclass(frozen=True, slots=True)
class PastRun:
    report: Report
    folder: Path
    root: Path  # Of the project that is asking.


def open_run(selection: Selection, name: str | None = None) -> PastRun:
    """The run called `name`; else the latest, of the campaign or suite if `selection` has one."""
    root = runs_root(selection)
    if name or not (selection.campaign or selection.suite):
        folder = find_run(root, name)
        return PastRun(load_report(folder), folder, root)
    location = locate(selection)
    for each in _newest_first(root):
        with suppress(HarnessError):  # it is damaged, or was pruned just now
            folder = find_run(root, each)
            if _is_of(report := load_report(folder), location):
                return PastRun(report, folder, root)
    raise harness_error(
        f"there is no run of {location.campaign_file or location.base} in {root / RUNS}",
        "run it first, or name a run with --run",
    )


def runs_root(selection: Selection) -> Path:
    """The folder with the .internal/ that `selection` means."""
    here = selection.cwd.resolve()
    if selection.campaign:
        return locate(selection).root
    return here if (here / RUNS).is_dir() else enclosing_project(here) or here


def _newest_first(root: Path) -> Iterator[str | None]:
    yield None  # the latest may lie elsewhere, after --out
    reports = (root / RUNS).glob("*/report.json")
    yield from (str(each) for each in sorted(reports, key=lambda each: -each.stat().st_mtime))


def _is_of(report: Report, location: Location) -> bool:
    if not report.policy.becomes_latest:
        return False
    if location.campaign_file:
        return report.suite.campaign == str(location.campaign_file)
    return report.suite.directory == str(location.base)


def campaign_flag(report: Report, root: Path) -> str | None:
    """What -c takes, in `root`, for the run's campaign."""
    if not report.suite.campaign:
        return None
    file = Path(report.suite.campaign)
    if file.parent.parent == package_base() != root:
        return BUNDLED if file.stem == "default" else file.stem
    return str(file)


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
