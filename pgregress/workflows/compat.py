"""Stands in for pg_regress: its files and lines on top of an ordinary, recorded run."""

import os
import shutil
import subprocess
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from pgregress.engine.finish import conclude, new_report
from pgregress.engine.snapshots import CachedStart
from pgregress.host.exceptions import problems_of
from pgregress.model.errors import HarnessError, Problem, harness_error
from pgregress.model.options import RunOptions
from pgregress.model.plan import Plan
from pgregress.model.progress import Progress
from pgregress.model.regress_flags import RegressFlags
from pgregress.model.report import FileReport, Report
from pgregress.render.regress_tap import RegressTap
from pgregress.runs.folder import DIFFS, RESULTS, new_run
from pgregress.server.regress import RegressEndpoint, temporary_instance
from pgregress.suite.compat_schedule import Missing, read_compat_schedule
from pgregress.wire.errors import WireError

_COPY = "regression.out"


def stand_in(flags: RegressFlags) -> int:
    """Returns the exit code."""
    tap = RegressTap()
    try:
        return _run(flags, tap)
    except (HarnessError, WireError, OSError, KeyboardInterrupt) as error:
        tap.bail_out(problems_of(error))
        return 2


def _run(flags: RegressFlags, tap: RegressTap) -> int:
    if not flags.dbnames:
        raise harness_error("no database name was specified")
    diffs = flags.outputdir / DIFFS
    tap.copy = _start_files(flags.outputdir)
    with ExitStack() as stack:
        if flags.temp_instance:
            tap.note("initializing database system by running initdb")
            endpoint: RegressEndpoint = stack.enter_context(temporary_instance(flags, Progress()))
        else:
            endpoint = RegressEndpoint(flags, Progress())
            tap.note(endpoint.announcement())
        report = _sit(flags, endpoint, tap)

    has_diffs = diffs.stat().st_size > 0
    tap.summary(diffs if has_diffs else None)
    if has_diffs:
        tap.hint("`pgregress report` sums them up, and `pgregress accept` reviews them.")
    else:
        diffs.unlink()
        tap.copy.unlink()
    return report.exit_code


def _start_files(outputdir: Path) -> Path:
    for folder in (outputdir, outputdir / RESULTS):
        try:
            folder.mkdir(exist_ok=True)
        except OSError as error:
            cause = f'could not create directory "{folder}": {error.strerror}'
            raise harness_error(cause) from None
    for name in (DIFFS, _COPY):
        (outputdir / name).write_bytes(b"")
    return outputdir / _COPY


def _sit(flags: RegressFlags, endpoint: RegressEndpoint, tap: RegressTap) -> Report:
    """Records the run, also when it then raises because pg_regress would abort."""
    began = time.monotonic()
    # These take about as long to import as a private server takes to start.
    from pgregress.engine.finish import record_run
    from pgregress.workflows.compat_sitting import CompatSitting, psql_at_hand

    psql = psql_at_hand(flags)
    database = endpoint.prepare(psql.program if psql else None)
    if flags.temp_instance:
        tap.note(endpoint.announcement())
    compat_schedule = read_compat_schedule(flags, database.platform)
    root = flags.cwd if os.access(flags.cwd, os.W_OK) else flags.outputdir
    plan = Plan(root, flags.inputdir, compat_schedule.batches(flags.max_connections))
    report = new_report(plan, "compat")
    report.suite.expected_dir = str(flags.expecteddir / "expected") if flags.expecteddir else None
    options = RunOptions(dlpath=flags.dlpath or _pkglibdir(flags.bindir))
    with new_run(root) as folder:
        sitting = CompatSitting(
            plan, options, endpoint, folder, report, flags, compat_schedule, tap, psql
        )
        patches = sitting.run(CachedStart()) if plan.groups else b""
        sitting.print_finished()
        report.files = _once_each(report.files)
        report.problems += compat_schedule.abort
        missing = None if report.problems else compat_schedule.missing
        # A missing expected file leaves the run valid, so that `accept` can record the new test.
        if missing and missing.sql:
            report.problems.append(Problem("there is no such file", file=str(missing.sql)))
        conclude(report)
        report.seconds = round(time.monotonic() - began, 3)
        record_run(report, folder, patches)
    if missing:
        raise _diff_failure(missing, flags, tap)
    if report.problems:
        raise HarnessError(*report.problems)
    return report


def _once_each(files: list[FileReport]) -> list[FileReport]:
    """A test that ran more than once is reported by its first failure."""
    kept: dict[str, FileReport] = {}
    for file in files:
        if file.name not in kept or (kept[file.name].passed and not file.passed):
            kept[file.name] = file
    return list(kept.values())


def _pkglibdir(bindir: Path | None) -> Path | None:
    with suppress(OSError, subprocess.CalledProcessError):
        if pg_config := shutil.which("pg_config", path=bindir):
            return Path(os.fsdecode(subprocess.check_output([pg_config, "--pkglibdir"]).strip()))
    return None


def _diff_failure(missing: Missing, flags: RegressFlags, tap: RegressTap) -> HarnessError:
    """In pg_regress's words, which scripts look for."""
    result = flags.outputdir / RESULTS / f"{missing.name}.out"
    if missing.sql:
        tap.aside(f"cannot open {missing.sql}: No such file")
    else:
        tap.aside(f"diff: {missing.expected}: No such file or directory")
        tap.hint(f"`pgregress accept {missing.name}` records this test's output.")
    expected = missing.expected or flags.inputdir / f"expected/{missing.name}.out"
    command = f'diff  "{expected}" "{result}" > "{result}.diff"'
    return harness_error(f"diff command failed with status 512: {command}")
