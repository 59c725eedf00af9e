"""This module makes, finds and prunes run folders, and writes and reads their reports."""

import json
import os
import re
import shutil
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from pgregress.host.exceptions import problems_of
from pgregress.host.files import make_ignored_folder, try_lock, write_atomically
from pgregress.judge.ranking import groups_of
from pgregress.model.errors import HarnessError, Problem, harness_error
from pgregress.model.lines import LineSet
from pgregress.model.plan import PlannedTest
from pgregress.model.report import FORMAT, Report
from pgregress.render.ci_formats import junit_xml
from pgregress.render.markdown import summary_markdown

RUNS = Path(".internal", "pg-regress")
LATEST = "latest"

REPORT = "report.json"
RESULTS = "results"
DIFFS = "regression.diffs"
SUMMARY = "summary.md"
JUNIT = "junit.xml"
HTML = "report.html"
SERVER_LOG = "server.log"

_MARK = ".pgregress-run"  # Only a folder that has this file is ever emptied.
_KEPT_SECONDS = 7 * 24 * 3600
_RUN_NAME = re.compile(r"[0-9]{8}-[0-9]{6}-[0-9a-f]{6}")
_UNFINISHED = Problem("this run is still going, or was killed before it could write its report")


@contextmanager
def new_run(root: Path, out: Path | None = None) -> Iterator[Path]:
    """Yield a folder with no earlier results, which is this run's alone until the block ends."""
    folder = out or root / RUNS / _fresh_name()
    with _explaining_errors(folder):
        if out is None:
            _prune(make_ignored_folder(root / RUNS))
        folder.mkdir(parents=True, exist_ok=True)
    with _locked(folder):
        with _explaining_errors(folder):
            _start(folder)
        yield folder


def write_reports(report: Report, folder: Path, diffs: bytes = b"") -> None:
    write_atomically(folder / REPORT, report_json(report), durable=False)
    write_atomically(folder / DIFFS, diffs, durable=False)
    write_atomically(folder / SUMMARY, summary_markdown(report), durable=False)
    write_atomically(folder / JUNIT, junit_xml(report), durable=False)


@contextmanager
def invalidating(out: Path | None) -> Iterator[None]:
    """If the block raises, leave no earlier run's report in `out`."""
    try:
        yield
    except (Exception, KeyboardInterrupt) as error:
        if out:
            invalidate(out, problems_of(error))
        raise


def invalidate(out: Path, problems: Sequence[Problem]) -> None:
    """Replace the earlier run in `out`, or each of a matrix there, with one that failed to start.

    A CI job would otherwise go on to publish or merge the old report.
    """
    for mark in (out / _MARK, *out.glob(f"pg*/{_MARK}")):
        with suppress(OSError, HarnessError):  # Another run is using it, or the disk is full.
            if mark.exists():
                with _locked(mark.parent):
                    _start(mark.parent)
                    write_reports(Report(exit_code=2, problems=list(problems)), mark.parent)


def result_name(test: PlannedTest) -> str:
    """Return the path of a test's output within the run's folder."""
    suffix = f"@{test.occurrence}" if test.occurrence > 1 else ""
    suffix += "" if test.only is None else f"@{test.slices[0].id}"
    return f"{RESULTS}/{test.name}{suffix}.out"


def result_path(folder: Path, name: str) -> Path:
    """Return the file for the output of the test called `name`, and make its folder."""
    path = folder / RESULTS / f"{name}.out"
    if "/" in name:
        path.parent.mkdir(parents=True, exist_ok=True)
    return path


def mark_latest(root: Path, folder: Path) -> None:
    """Point `latest` at a finished run, wherever that lies."""
    runs = root / RUNS
    # A relative link still leads to the project's own run in a copy of the project.
    target = os.path.relpath(folder, runs.resolve()) if folder.is_relative_to(root) else str(folder)
    if folder.parent == runs:
        _point_latest(runs, folder.name)
    else:
        with suppress(OSError):  # In a read-only checkout, the summary names --run instead.
            _point_latest(make_ignored_folder(runs), target)


def _point_latest(runs: Path, target: str) -> None:
    pending = runs / f".{LATEST}-{_fresh_name()}"
    if sys.platform == "win32":  # There a symbolic link needs a privilege.
        pending.write_text(target, encoding="utf-8")
    else:
        pending.symlink_to(target)
    if (runs / LATEST).is_dir() and not (runs / LATEST).is_symlink():  # `cp -L` makes it a folder.
        (runs / LATEST).rename(runs / _fresh_name())
    pending.replace(runs / LATEST)


def find_run(root: Path, name: str | None = None) -> Path:
    """Return the folder of a run that is given by name or by path, or else of the latest."""
    if name in (None, LATEST):
        return _latest(root / RUNS)
    for path in (root / RUNS / name, Path(name)):
        folder = path.parent if path.name == REPORT else path
        if (folder / REPORT).is_file():
            return folder.resolve()
    fix = f"name a folder that holds {REPORT}, or one of the runs in {root / RUNS}"
    raise harness_error(f'there is no run "{name}"', fix)


def _latest(runs: Path) -> Path:
    link = runs / LATEST
    if not os.path.lexists(link):
        fix = "do `pgregress run` first, or name a run with --run"
        raise harness_error(f"there is no run in {runs}", fix)
    # Resolved once, so that a run which ends meanwhile cannot mix its files with this one's.
    folder = (runs / link.read_text(encoding="utf-8") if link.is_file() else link).resolve()
    if not (folder / REPORT).is_file():
        fix = "run again, or name another run with --run"
        raise harness_error(f"the latest run, {folder}, is gone", fix)
    return folder


def _fresh_name() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{os.urandom(3).hex()}"


def _prune(runs: Path) -> None:
    """Remove old runs. One that the user renamed is theirs, and stays."""
    oldest = time.time() - _KEPT_SECONDS
    for name in filter(_RUN_NAME.fullmatch, os.listdir(runs)):
        with suppress(OSError):  # Another run is pruning too, or the folder is someone else's.
            if (runs / name).lstat().st_mtime < oldest:
                shutil.rmtree(runs / name)


def _start(folder: Path) -> None:
    if os.listdir(folder) and not (folder / _MARK).exists():
        cause = "this folder is not empty and is not a run's"
        raise harness_error(cause, "give --out a new or empty folder", folder)
    (folder / _MARK).touch()
    # If the run is killed, this report stays and says so.
    unfinished = report_json(Report(exit_code=2, problems=[_UNFINISHED]))
    write_atomically(folder / REPORT, unfinished, durable=False)
    for name in (DIFFS, SUMMARY, JUNIT, HTML, SERVER_LOG):
        (folder / name).unlink(missing_ok=True)
    with suppress(FileNotFoundError):
        shutil.rmtree(folder / RESULTS)
    (folder / RESULTS).mkdir()


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Lock the folder itself, as a lock file would have to be put among the user's files."""
    if sys.platform == "win32":
        yield
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # A network file system may have no such locks.
            if not try_lock(descriptor):
                cause = "another run is writing to this folder"
                raise harness_error(cause, "give each run its own --out", folder)
        yield
    finally:
        os.close(descriptor)


@contextmanager
def _explaining_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if _RUN_NAME.fullmatch(folder.name):
            with suppress(OSError):
                folder.rmdir()  # This removes it only if it is empty.
        cause = f"cannot write the run here: {error.strerror or error}"
        fix = "give --out a folder that can be written to"
        raise harness_error(cause, fix, error.filename or folder) from error


def report_json(report: Report) -> str:
    report.groups = groups_of(report)
    # The standard encoder can write a file's name that is not UTF-8, and msgspec's cannot.
    return json.dumps(msgspec.to_builtins(report), check_circular=False) + "\n"


def load_report(folder: Path) -> Report:
    path = folder / REPORT
    try:
        data = json.loads(path.read_bytes())
        if not isinstance(data, dict) or not isinstance(data.get("format"), int):
            raise ValueError('it has no "format" number')
        if (version := data["format"]) > FORMAT:
            cause = f"this report has format {version}, and this pgregress reads up to {FORMAT}"
            raise harness_error(cause, "upgrade pgregress", path)
        if missing := {"exit_code", "files"} - data.keys():  # Their defaults would read as a pass.
            raise ValueError(f'"{min(missing)}" is missing')
        report = msgspec.convert(data, Report)
        for file in report.files:
            for lines in filter(None, [file.only, *(each.lines for each in file.slices)]):
                LineSet.parse(lines)
        for group in report.groups or ():
            for member in (group.example, *group.members):
                report.at(member)
    except (ValueError, IndexError, RecursionError, msgspec.ValidationError) as error:
        raise harness_error(f"this report is damaged: {error}", "run again", path) from error
    return report
