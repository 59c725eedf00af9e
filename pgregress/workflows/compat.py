"""This module is `compat`: an ordinary run that prints and writes what pg_regress would."""

import os
import shlex
import shutil
import subprocess
from collections import deque
from contextlib import ExitStack, suppress
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from pgregress.engine.executor import Executor
from pgregress.engine.finish import Run, blame_memory_errors, finish, start_run
from pgregress.engine.job import Outcome
from pgregress.host.exceptions import problems_of
from pgregress.host.processes import run_briefly
from pgregress.judge.gating import conclude_file
from pgregress.model.errors import HarnessError, Problem, harness_error
from pgregress.model.options import Options
from pgregress.model.plan import Plan
from pgregress.model.policy import COMPAT
from pgregress.model.progress import Progress
from pgregress.model.regress_flags import RegressFlags
from pgregress.model.report import Report
from pgregress.psql.client import RealPsql, find_psql
from pgregress.psql.versions import parse_version
from pgregress.render.regress_tap import RegressTap
from pgregress.runs.folder import DIFFS, RESULTS, result_path
from pgregress.server.regress import RegressServer
from pgregress.suite.compat_schedule import Missing, ScheduleLine, read_compat_schedule
from pgregress.wire.errors import WireError

_COPY = "regression.out"


def stand_in(flags: RegressFlags) -> int:
    """Do what pg_regress does with these flags, and return its exit code."""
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
        options = Options(dbname=flags.dbnames[0], dlpath=flags.dlpath or _pkglibdir(flags.bindir))
        if flags.temp_instance:
            tap.note("initializing database system by running initdb")
        server = RegressServer(flags, options, stack)
        report = _execute(flags, server, tap)
        server.keeps_cluster = bool(report.exit_code)

    for file in report.files:
        reports = [text for text in file.failures if "\n" in text]  # The others are in the TAP.
        for text in filter(None, (*reports, "\n".join(file.backtrace))):
            tap.aside(f"# {file.name}:\n{text}".replace("\n", "\n# "))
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


def _execute(flags: RegressFlags, server: RegressServer, tap: RegressTap) -> Report:
    """Run and record the tests. Raise afterwards where pg_regress would abort."""
    if not flags.temp_instance:
        tap.note(server.announcement())
    psql = _find_psql(flags)
    database = server.prepare(psql.program if psql else None)
    if flags.temp_instance:
        tap.note(server.announcement())
    schedule = read_compat_schedule(flags, database.platform)
    plan = Plan(
        flags.cwd if os.access(flags.cwd, os.W_OK) else flags.outputdir,
        flags.inputdir,
        schedule.batches(flags.max_connections),
        workdir=flags.cwd,
        expected_dirs=((flags.expecteddir or flags.cwd) / "expected",),
        new_expected_dir=flags.expecteddir and flags.expecteddir / "expected",
        problems=schedule.abort,
    )
    # The built-in client imitates the psql that pg_regress would use, and falls back on that psql.
    options = replace(server.options, launcher=flags.launcher)
    if psql and (flags.real_psql or not parse_version(psql.version)):
        options = replace(options, psql=psql.program)
    elif psql:
        options = replace(options, psql_version=psql.version)
    with start_run(plan, COMPAT, None) as run:
        printer = _Printer(flags, schedule.lines, tap, run)
        Executor(run, options, server, Progress(), printer.add, psql).execute()
        printer.print_finished()
        missing = None if run.report.problems else schedule.missing
        # A missing expected file leaves the run valid, so that `accept` can record the new test.
        if missing and missing.sql:
            run.report.problems.append(Problem("there is no such file", file=str(missing.sql)))
        finish(run)
    if missing:
        raise _diff_failure(missing, flags, tap)
    if run.report.problems:
        raise HarnessError(*run.report.problems)
    return run.report


def _find_psql(flags: RegressFlags) -> RealPsql | None:
    try:
        return find_psql(None, flags.bindir)
    except HarnessError:
        if flags.real_psql:
            raise
        return None


def _pkglibdir(bindir: Path | None) -> Path | None:
    with suppress(OSError):
        if pg_config := shutil.which("pg_config", path=bindir):
            answer = run_briefly([pg_config, "--pkglibdir"])
            return None if answer.returncode else Path(os.fsdecode(answer.stdout.strip()))
    return None


def _diff_failure(missing: Missing, flags: RegressFlags, tap: RegressTap) -> HarnessError:
    """Report a missing file in pg_regress's own words, which scripts look for."""
    result = flags.outputdir / RESULTS / f"{missing.name}.out"
    if missing.sql:
        tap.aside(f"cannot open {missing.sql}: No such file")
    else:
        tap.aside(f"diff: {missing.expected}: No such file or directory")
        tap.hint(f"`pgregress accept --new {missing.name}` records this test's output.")
    expected = missing.expected or flags.inputdir / f"expected/{missing.name}.out"
    command = f'diff  "{expected}" "{result}" > "{result}.diff"'
    return harness_error(f"diff command failed with status 512: {command}")


class _Printer:
    """This prints a line's verdicts once all of its tests have theirs, in the schedule's order."""

    def __init__(
        self, flags: RegressFlags, lines: list[ScheduleLine], tap: RegressTap, run: Run
    ) -> None:
        self._flags, self._tap, self._run = flags, tap, run
        self._unprinted = deque(lines)
        self._finished: dict[object, Outcome] = {}  # In the order of finishing.

    def add(self, outcome: Outcome) -> None:
        result = result_path(self._flags.outputdir, outcome.test.name)
        shutil.copyfile(self._run.folder / str(outcome.file.result_file), result)
        blame_memory_errors(self._run, [outcome])
        conclude_file(outcome.file)
        self._finished[outcome.test.key] = outcome
        self.print_finished()

    def print_finished(self) -> None:
        lines = self._unprinted
        while lines and all(test.key in self._finished for test in lines[0].tests):
            self._print(lines.popleft())

    def _print(self, line: ScheduleLine) -> None:
        in_group = len(line.names) > 1
        if in_group:
            names = {test.key: test.name for test in line.tests}
            unstarted = [name for name in line.names if name not in names.values()]
            finished = [names[key] for key in self._finished if key in names]
            self._tap.group(unstarted + finished, self._flags.max_connections)
        results = [self._finished.pop(test.key) for test in line.tests]
        for outcome in results[: line.names.index(line.missing.name) if line.missing else None]:
            if outcome.hunks:
                with (self._flags.outputdir / DIFFS).open("ab") as diffs:
                    diffs.write(self._diff(outcome))
            self._tap.test(outcome.file, in_group)

    def _diff(self, outcome: Outcome) -> bytes:
        expected = Path(outcome.file.expected_file or "")
        result = result_path(self._flags.outputdir, outcome.file.name)
        options = os.environ.get("PG_REGRESS_DIFF_OPTS")
        title = os.fsencode(f"diff {'-U3' if options is None else options} {expected} {result}\n")
        if options is not None:
            command = f"diff {options} {shlex.join(map(str, (expected, result)))}"
            return title + subprocess.run(command, shell=True, stdout=subprocess.PIPE).stdout
        return title + _heading("---", expected) + _heading("+++", result) + outcome.hunks


def _heading(mark: str, file: Path) -> bytes:
    changed = datetime.fromtimestamp(file.stat().st_mtime).astimezone()
    return os.fsencode(f"{mark} {file}\t{changed:%Y-%m-%d %H:%M:%S.%f000 %z}\n")
