"""This module reads a suite as pg_regress does: strictly, and only up to its first fault."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from pgregress.kinds.registry import KINDS
from pgregress.model.errors import HarnessError, Problem, harness_error
from pgregress.model.plan import PlannedTest
from pgregress.model.regress_flags import RegressFlags
from pgregress.suite.expected import ExpectedFiles
from pgregress.suite.user_input import is_safe_name, script_file, spec_file, unsafe_name

_LONGEST_LINE = 1023
_LARGEST_GROUP = 100
_RESULTMAP_ENTRY = re.compile(r"[^:]*:[^:]*:[^=]*=")


class Missing(Struct, frozen=True):
    """This is a test that lacks a file. Its group still runs; the run aborts at its verdict."""

    name: str
    sql: Path | None
    expected: Path | None


class ScheduleLine(Struct, frozen=True):
    """A ScheduleLine is a line of a schedule, or a test named on the command line."""

    names: tuple[str, ...]
    tests: tuple[PlannedTest, ...]  # Only those that have a script.
    missing: Missing | None = None


class CompatSchedule(Struct):
    lines: list[ScheduleLine] = []
    abort: tuple[Problem, ...] = ()  # What is wrong with the schedule after those lines.

    @property
    def missing(self) -> Missing | None:
        return self.lines[-1].missing if self.lines else None

    def batches(self, size: int) -> tuple[tuple[PlannedTest, ...], ...]:
        size = size or _LARGEST_GROUP
        return tuple(
            line.tests[start : start + size]
            for line in self.lines
            for start in range(0, len(line.tests), size)
        )


def read_compat_schedule(flags: RegressFlags, platform: str) -> CompatSchedule:
    folders = [(flags.expecteddir or flags.cwd) / "expected", flags.inputdir / "expected"]
    resultmap = flags.inputdir / "resultmap"
    for entry in _lines(resultmap) if resultmap.is_file() else ():
        if not _RESULTMAP_ENTRY.match(entry):
            raise harness_error(f"incorrectly formatted resultmap entry: {entry}")
    schedule = CompatSchedule()
    expected = ExpectedFiles.within(list(dict.fromkeys(folders)), resultmap)
    try:
        for line in _schedule_lines(flags, expected, platform):
            schedule.lines.append(line)
    except HarnessError as error:
        schedule.abort = error.problems
    return schedule


def _schedule_lines(
    flags: RegressFlags, expected: ExpectedFiles, platform: str
) -> Iterator[ScheduleLine]:
    """Yield the lines to run, up to the first one with a test that lacks a file."""
    seen: Counter[str] = Counter()
    kind = KINDS["isolation" if flags.isolation else "script"]
    file_of = spec_file if flags.isolation else script_file
    for names in _groups(flags):
        tests, missing = [], None
        for name in names:
            if not is_safe_name(name):
                raise HarnessError(unsafe_name(name))
            generated = file_of(flags.outputdir, name)
            sql = generated if generated.is_file() else file_of(flags.inputdir, name)
            has_sql, has_expected = sql.is_file(), bool(expected.candidates(name, None, platform))
            if has_sql:
                seen[name] += 1
                test = PlannedTest(name, sql, kind.name, occurrence=seen[name])
                if kind.has_syntax:
                    kind.read(test, (), verbatim=True).units(None)
                tests.append(
                    replace(test, timeout=flags.timeout, blocked_after=flags.blocked_after)
                )
            if not (missing or (has_sql and has_expected)):
                main = flags.inputdir / f"expected/{expected.main_stem(name, platform)}.out"
                missing = Missing(name, None if has_sql else sql, None if has_expected else main)
        yield ScheduleLine(names, tuple(tests), missing)
        if missing:
            return


def _groups(flags: RegressFlags) -> Iterator[tuple[str, ...]]:
    most = min(flags.max_concurrent_tests or _LARGEST_GROUP, _LARGEST_GROUP)
    for schedule in flags.schedules:
        for number, text in enumerate(_lines(schedule), 1):
            if not text or text.startswith("#"):
                continue
            place = f'in schedule file "{schedule}" line {number}: {text}'
            if not text.startswith("test: "):
                raise harness_error(f"syntax error {place}")
            names = tuple(text.split()[1:])
            if len(names) > most:
                raise harness_error(f"too many parallel tests (more than {most}) {place}")
            yield names
    yield from ((name,) for name in flags.tests)


def _lines(path: str | Path) -> Iterator[str]:
    """Yield a file's lines. As in pg_regress, the rest of an overlong line is another line."""
    try:
        with open(path, "rb") as file:
            while line := file.readline(_LONGEST_LINE):
                yield os.fsdecode(line.rstrip())
    except OSError as error:
        raise harness_error(f'could not open file "{path}" for reading: {error.strerror}') from None
