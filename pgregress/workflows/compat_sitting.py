"""A sitting that runs tests, and leaves files, as pg_regress does."""

import os
import re
import shlex
import shutil
import subprocess
from collections import deque
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from pgregress.engine.client import Client, client_for
from pgregress.engine.executor import Sitting
from pgregress.engine.job import Examined, Examiner
from pgregress.engine.snapshots import with_included
from pgregress.kinds.script.layout import layout
from pgregress.kinds.script.real_psql import RealPsql, find_psql
from pgregress.model.errors import HarnessError
from pgregress.model.options import RunOptions
from pgregress.model.plan import Plan, PlannedTest
from pgregress.model.progress import Progress
from pgregress.model.regress_flags import RegressFlags
from pgregress.model.report import Report
from pgregress.psql.commands import INTERACTIVE
from pgregress.psql.versions import parse_version
from pgregress.render.regress_tap import RegressTap
from pgregress.runs.folder import DIFFS, result_path
from pgregress.server.base import Database, Endpoint, Paths
from pgregress.suite.compat_schedule import CompatSchedule, Line

# A script cannot be run twice, so this is decided from its text.
_BEYOND_THE_BUILT_IN_CLIENT = re.compile(
    rb"(?m)\\(?:(?:%b|conninfo)(?![^\s\\])|![ \t\r]*$|set\s+(?:ECHO_HIDDEN|SINGLESTEP))"
    % "|".join(map(re.escape, sorted(INTERACTIVE))).encode()
)
_INCLUDES = re.compile(rb"\\i(?:r|nclude|nclude_relative)?\s")


def psql_at_hand(flags: RegressFlags) -> RealPsql | None:
    try:
        psql = find_psql(None, flags.bindir)
    except HarnessError:
        if flags.real_psql:
            raise
        return None
    if flags.launcher:
        return replace(psql, launcher=("/bin/sh", "-c", f'exec {flags.launcher} "$@"', "sh"))
    return psql


class CompatSitting(Sitting):
    def __init__(
        self,
        plan: Plan,
        options: RunOptions,
        endpoint: Endpoint,
        folder: Path,
        report: Report,
        flags: RegressFlags,
        compat_schedule: CompatSchedule,
        tap: RegressTap,
        psql: RealPsql | None,
    ) -> None:
        super().__init__(
            plan, options, Progress(), endpoint, folder, report, compat_schedule.expected
        )
        self._flags = flags
        self._tap = tap
        self._psql = psql
        self._unprinted = deque(compat_schedule.lines)
        self._finished: dict[int, Examined] = {}  # by the test's id(), in order of finishing

    def client(self, database: Database, paths: Paths) -> Client:
        """Stands in for the very psql that pg_regress would use, and calls on it where it must."""
        psql, options = self._psql, self._options
        if psql and (self._flags.real_psql or not parse_version(psql.version)):
            options, psql_for = replace(options, psql=psql.program), None
        else:
            options = replace(options, psql_version=psql.version if psql else None)
            tests = self._plan.tests()
            psql_for = frozenset(t.name for t in tests if self._needs_psql(t, database.platform))
        client = client_for(self._endpoint, database, paths, self._plan, options)
        here = replace(client.options, cwd=self._flags.cwd)
        return replace(client, options=here, psql=psql, psql_for=psql_for, goes_on=False)

    def examiner(self, database: Database) -> Examiner:
        return replace(super().examiner(database), major=None, verbatim=True)

    def judged(self, test: PlannedTest, examined: Examined) -> None:
        assert examined.file.result_file
        result = result_path(self._flags.outputdir, test.name)
        shutil.copyfile(self._folder / examined.file.result_file, result)
        self._finished[id(test)] = examined
        self.print_finished()

    def print_finished(self) -> None:
        """A line's verdicts come once all of its tests have theirs, and in the schedule's order."""
        lines = self._unprinted
        while lines and all(id(test) in self._finished for test in lines[0].tests):
            self._print(lines.popleft())

    def _print(self, line: Line) -> None:
        in_group = len(line.names) > 1
        if in_group:
            names = {id(test): test.name for test in line.tests}
            unstarted = [name for name in line.names if name not in names.values()]
            finished = [names[key] for key in self._finished if key in names]
            self._tap.group(unstarted + finished, self._flags.max_connections)
        results = [self._finished.pop(id(test)) for test in line.tests]
        for examined in results[: line.names.index(line.missing.name) if line.missing else None]:
            if examined.patch:
                with (self._flags.outputdir / DIFFS).open("ab") as diffs:
                    diffs.write(self._diff(examined))
            self._tap.test(examined.file, in_group)

    def _diff(self, examined: Examined) -> bytes:
        expected = self._flags.inputdir / (examined.file.expected_file or "")
        result = result_path(self._flags.outputdir, examined.file.name)
        options = os.environ.get("PG_REGRESS_DIFF_OPTS")
        title = os.fsencode(f"diff {'-U3' if options is None else options} {expected} {result}\n")
        if options is not None:
            command = f"diff {options} {shlex.join(map(str, (expected, result)))}"
            return title + subprocess.run(command, shell=True, stdout=subprocess.PIPE).stdout
        hunks = examined.patch[examined.patch.index(b"\n@@ ") + 1 :]
        return title + _heading("---", expected) + _heading("+++", result) + hunks

    def _needs_psql(self, test: PlannedTest, platform: str) -> bool:
        script = test.sql_file.read_bytes()
        expected = self._expected.candidates(test.name, None, platform)
        if expected and _BEYOND_THE_BUILT_IN_CLIENT.search(script):
            # It may stand in a comment, or in a branch that is not taken.
            layouts = (layout(script, file.read_bytes()) for file in expected)
            script = b"".join(each.text for shown in layouts for each in shown.statements)
        scripts = [script]
        if _INCLUDES.search(script):
            for folder in {self._flags.cwd, self._flags.inputdir}:
                named = with_included([test.sql_file], folder)
                scripts += (text for path, text in named if path != test.sql_file)
        return any(map(_BEYOND_THE_BUILT_IN_CLIENT.search, scripts))


def _heading(mark: str, file: Path) -> bytes:
    changed = datetime.fromtimestamp(file.stat().st_mtime).astimezone()
    return os.fsencode(f"{mark} {file}\t{changed:%Y-%m-%d %H:%M:%S.%f000 %z}\n")
