"""This module finds the run that a command is to read, and tests and statements within it."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from pgregress.host.files import write_atomically
from pgregress.judge.ranking import groups_of
from pgregress.kinds.registry import reopen_unchanged
from pgregress.model.errors import HarnessError, harness_error
from pgregress.model.lines import LineSet
from pgregress.model.options import Selection
from pgregress.model.plan import Plan
from pgregress.model.report import Difference, FileReport, Group, Report, Status
from pgregress.model.transcript import Printout, Timeline
from pgregress.render.escape import one_line
from pgregress.render.words import some
from pgregress.runs.folder import RUNS, find_run, load_report
from pgregress.suite.durations import durations_file, durations_text, read_durations
from pgregress.suite.locate import BUNDLED, Location, enclosing_project, locate, package_base
from pgregress.suite.user_input import did_you_mean


class PastRun(Struct, frozen=True):
    report: Report
    folder: Path
    root: Path  # The root of the project that the command was given in.


def open_run(selection: Selection, name: str | None = None) -> PastRun:
    """Return the run called `name`, or else the latest, of the selected suite if there is one."""
    root = runs_root(selection)
    if name or not (selection.campaign or selection.suite):
        folder = find_run(root, name)
        return PastRun(load_report(folder), folder, root)
    location = locate(selection)
    for each in _newest_first(root):
        with suppress(HarnessError):  # The run is damaged, or was pruned just now.
            folder = find_run(root, each)
            if _is_of(report := load_report(folder), location):
                return PastRun(report, folder, root)
    cause = f"there is no run of {location.campaign_file or location.base} in {root / RUNS}"
    raise harness_error(cause, "run it first, or name a run with --run")


def runs_root(selection: Selection) -> Path:
    """Return the project folder whose .internal/ holds the runs that `selection` means."""
    here = selection.cwd.resolve()
    if selection.campaign:
        return locate(selection).root
    return here if (here / RUNS).is_dir() else enclosing_project(here) or here


def _newest_first(root: Path) -> Iterator[str | None]:
    yield None  # The latest run comes first, as --out may have put it elsewhere.
    reports = (root / RUNS).glob("*/report.json")
    yield from (str(each) for each in sorted(reports, key=lambda each: -each.stat().st_mtime))


def _is_of(report: Report, location: Location) -> bool:
    if not report.policy.becomes_latest:
        return False
    if location.campaign_file:
        return report.suite.campaign == str(location.campaign_file)
    return report.suite.directory == str(location.base)


def campaign_flag(report: Report, root: Path) -> str | None:
    """Return what -c takes, in `root`, for the run's campaign."""
    if not report.suite.campaign:
        return None
    file = Path(report.suite.campaign)
    if file.parent.parent == package_base() != root:
        return BUNDLED if file.stem == "default" else file.stem
    return str(file)


def files_named(report: Report, target: str) -> tuple[list[FileReport], LineSet | None]:
    """Return the results and lines that TEST[:LINES] means. One test can have several results."""
    names = list(dict.fromkeys(file.name for file in report.files))
    name, colon, numbers = target.rpartition(":")
    if target in names or not colon:
        name, colon = target, ""
    if name not in names:  # It may be a path, as the shell completes it.
        stem = f"/{name}".rpartition(".")[0]
        paths = (each for each in names if stem.endswith(f"/{each}"))
        name = max(paths, key=len, default=name)
    if name not in names:
        fix = did_you_mean(name, names, "run it first, or name another run with --run")
        raise harness_error(f'the run has no test "{name}"', fix)
    try:
        lines = LineSet.parse(numbers) if colon else None
    except ValueError as error:
        raise harness_error(str(error), f"write {name}:LINE") from error
    return [file for file in report.files if file.name == name], lines


def group_named(report: Report, name: str) -> Group:
    """Return the group with this name, or the only one whose name holds it."""
    wanted = one_line(name).removesuffix("...").strip()  # The summary cuts a long name so.
    names = [(one_line(group.name), group) for group in groups_of(report)]
    found = [group for text, group in names if text == one_line(name)][:1]
    found = found or [group for text, group in names if wanted.lower() in text.lower()]
    if len(found) == 1:
        return found[0]
    if found:
        choices = some([f'"{group.name}" ({group.count:,})' for group in found], 10)
        raise harness_error(
            f'{len(found):,} groups have "{name}" in their names', f"name one of {choices}"
        )
    fix = did_you_mean(name, [text for text, _ in names], "`pgregress show --group` lists them")
    raise harness_error(f'the run has no group "{name}"', fix)


def statements_at(run: PastRun, file: FileReport, lines: LineSet) -> list[Difference | Printout]:
    """Return the statements of one result that have any of `lines`, in order."""
    if file.only and not any(LineSet.parse(file.only).overlaps(*each) for each in lines.ranges):
        return []
    differences = [each for each in file.differences if lines.overlaps(each.line, each.end_line)]
    covered = LineSet.of((each.line, each.end_line) for each in differences if each.statements)
    statements: list[Difference | Printout] = [*differences]
    if not all(covered.holds(*each) for each in lines.ranges):
        # A report holds only what differs, so the rest is read from the test's output.
        if file.status is Status.NOT_RUN or not file.result_file:
            raise harness_error(f"{file.name} has no output in this run")
        test = reopen_unchanged(run.report, file)
        for each in test.printouts((run.folder / file.result_file).read_bytes()):
            span = each.line, each.end_line
            if lines.overlaps(*span) and not covered.overlaps(*span) and file.was_sent(*span):
                statements.append(each)
    return sorted(statements, key=lambda each: each.line)


def timelines_at(
    run: PastRun, file: FileReport, lines: LineSet | None = None
) -> dict[int, Timeline]:
    """Return the timelines of the permutations on `lines`, or else of those that differ."""
    lines = lines or LineSet.of((each.line, each.end_line) for each in file.differences)
    with suppress(HarnessError, OSError):  # The files may have changed since the run.
        output = (run.folder / (file.result_file or "")).read_bytes()
        return reopen_unchanged(run.report, file).timelines(output, lines)
    return {}


def only_failed(selection: Selection, plan: Plan) -> Selection:
    """Narrow a selection, whose plan is `plan`, to what failed or differed in the latest run."""
    report = load_report(find_run(plan.root))
    if not report.policy.can_be_rerun or report.suite.directory != str(plan.suite_dir):
        cause = f"the last run was `{report.command}` on {report.suite.directory}"
        raise harness_error(cause, "run this suite once without --failed")
    failed = {file.name for file in report.files if _went_wrong(file)}
    names = tuple({t.name: None for t in plan.tests() if t.selected and t.name in failed})
    if not names:
        raise harness_error("--failed selects nothing: none of these tests failed in the last run")
    return replace(selection, tests=names, shard=None)


def _went_wrong(file: FileReport) -> bool:
    return not file.passed or (not file.gates and file.status is not Status.MATCH)


def record_durations(report: Report, selection: Selection) -> Path:
    """Write a run's times beside the selected campaign or suite, and return the file."""
    location = locate(selection)
    if location.built_in:
        cause = "this campaign belongs to the pgregress installation"
        raise harness_error(cause, "start your own with `pgregress init`", location.campaign_file)
    ran = report.suite.campaign and Path(report.suite.campaign).name
    if ran != (location.campaign_file and location.campaign_file.name):
        raise harness_error(
            f"this run is of {ran or 'a plain folder'}", "name it with -c or --suite"
        )
    file = durations_file(location.campaign_file, location.base)
    write_atomically(file, durations_text(report, read_durations(file)))
    return file
