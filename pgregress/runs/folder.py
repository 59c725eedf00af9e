"""Makes, finds and prunes run folders."""

import os
import re
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pgregress.model.errors import Problem, harness_error
from pgregress.model.report import Report
from pgregress.runs.report_file import REPORT, holds_report, save_report

RUNS = Path(".internal", "pg-regress")
LATEST = "latest"

RESULTS = "results"
DIFFS = "regression.diffs"
SUMMARY = "summary.md"
JUNIT = "junit.xml"
HTML = "report.html"
SERVER_LOG = "server.log"

_KEPT_SECONDS = 7 * 24 * 3600
_RUN_NAME = re.compile(r"[0-9]{8}-[0-9]{6}-[0-9a-f]{6}")
_UNFINISHED = Problem("this run is still going, or was killed before it could write its report")


@contextmanager
def new_run(root: Path, out: Path | None = None) -> Iterator[Path]:
    """A folder with no earlier results in it, which is this run's alone until the block ends."""
    folder = out or root / RUNS / _fresh_name()
    with _explained(folder):
        if out is None:
            _prune(_runs_folder(root))
        folder.mkdir(parents=True, exist_ok=True)
    with _held(folder):
        with _explained(folder):
            _start(folder)
        yield folder


def result_path(folder: Path, name: str) -> Path:
    """Where the test called `name` is to leave its output."""
    path = folder / RESULTS / f"{name}.out"
    if "/" in name:
        path.parent.mkdir(parents=True, exist_ok=True)
    return path


def mark_latest(root: Path, folder: Path) -> None:
    """Points `latest` at a finished run, wherever that lies."""
    if folder.parent == root / RUNS:
        _point_latest(folder.parent, folder.name)
    else:
        with suppress(OSError):  # a read-only checkout; the summary then names --run
            _point_latest(_runs_folder(root), os.path.abspath(folder))


def _point_latest(runs: Path, target: str) -> None:
    pending = runs / f".{LATEST}-{_fresh_name()}"
    if sys.platform == "win32":  # where a symbolic link takes a privilege
        pending.write_text(target, encoding="utf-8")
    else:
        pending.symlink_to(target)
    pending.replace(runs / LATEST)


def find_run(root: Path, name: str | None = None) -> Path:
    """The folder of a run, given by name or by path; the latest by default."""
    if name in (None, LATEST):
        return _latest(root / RUNS)
    for path in (root / RUNS / name, Path(name)):
        folder = path.parent if path.name == REPORT else path
        if (folder / REPORT).is_file():
            return folder.resolve()
    raise harness_error(
        f'there is no run "{name}"',
        f"name a folder that holds {REPORT}, or one of the runs in {root / RUNS}",
    )


def _latest(runs: Path) -> Path:
    link = runs / LATEST
    if not os.path.lexists(link):
        raise harness_error(
            f"there is no run in {runs}", "do `pgregress run` first, or name a run with --run"
        )
    # Resolved once, so that a run which ends meanwhile cannot mix its files with this one's.
    folder = (runs / link.read_text(encoding="utf-8") if link.is_file() else link).resolve()
    if not (folder / REPORT).is_file():
        raise harness_error(
            f"the latest run, {folder}, is gone", "run again, or name another run with --run"
        )
    return folder


def _fresh_name() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{os.urandom(3).hex()}"


def _runs_folder(root: Path) -> Path:
    runs = root / RUNS
    runs.mkdir(parents=True, exist_ok=True)
    ignore = runs / ".gitignore"
    if not (ignore.exists() and ignore.stat().st_size):  # a full disk leaves it empty
        ignore.write_text("*\n")
    return runs


def _prune(runs: Path) -> None:
    """Removes old runs. One that the user renamed is theirs, and stays."""
    oldest = time.time() - _KEPT_SECONDS
    for name in filter(_RUN_NAME.fullmatch, os.listdir(runs)):
        with suppress(OSError):  # another run is pruning too, or the folder is someone else's
            if (runs / name).lstat().st_mtime < oldest:
                shutil.rmtree(runs / name)


def _start(folder: Path) -> None:
    # A run that was killed at once leaves only the beginnings of its report.
    entries = [name for name in os.listdir(folder) if not name.startswith(f".{REPORT}.")]
    if entries and not holds_report(folder):
        raise harness_error(
            "this folder is not empty and is not a run's",
            "give --out a new or empty folder",
            folder,
        )
    # First of all: it marks the folder as a run's, and tells the truth if the run is killed.
    save_report(Report(exit_code=2, problems=[_UNFINISHED]), folder)
    for name in (DIFFS, SUMMARY, JUNIT, HTML, SERVER_LOG):
        (folder / name).unlink(missing_ok=True)
    with suppress(FileNotFoundError):
        shutil.rmtree(folder / RESULTS)
    (folder / RESULTS).mkdir()


@contextmanager
def _held(folder: Path) -> Iterator[None]:
    """Locks the folder itself: a lock file would have to be put among the user's files."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise harness_error(
                "another run is writing to this folder", "give each run its own --out", folder
            ) from None
        except OSError:
            pass  # a network file system may have no such locks
        yield
    finally:
        os.close(descriptor)


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if _RUN_NAME.fullmatch(folder.name):
            with suppress(OSError):
                folder.rmdir()  # only if it is empty
        raise harness_error(
            f"cannot write the run here: {error.strerror or error}",
            "give --out a folder that can be written to",
            error.filename or folder,
        ) from error
