"""The run that a command is to read, and the files that it was made from."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pgregress.model.errors import HarnessError, harness_error
from pgregress.model.options import Selection
from pgregress.model.report import Report
from pgregress.runs.folder import RUNS, find_run
from pgregress.runs.report_file import load_report
from pgregress.suite.locate import BUNDLED, Location, enclosing_project, locate, package_base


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
