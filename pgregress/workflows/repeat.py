"""`run --repeat`: runs a plan many times, and names the statements whose output varies."""

import re
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from pgregress.engine.finish import Run, record_run
from pgregress.host.exceptions import INTERRUPTED
from pgregress.kinds.judging import judge_file
from pgregress.kinds.script.kind import Case
from pgregress.kinds.script.replay import replay
from pgregress.model.errors import HarnessError, Problem
from pgregress.model.options import RunOptions
from pgregress.model.plan import Plan, PlannedTest
from pgregress.model.progress import Progress
from pgregress.model.report import Edit, Excuse, FileReport, Report, Status
from pgregress.model.text import digest
from pgregress.runs.folder import DIFFS
from pgregress.server.base import Endpoint
from pgregress.server.factory import open_endpoint
from pgregress.workflows.run import execute

_NAMED = 20  # flaky statements of one file; the report's `flaky` has all

Span = tuple[int, int]


def repeat(
    plan: Plan,
    options: RunOptions,
    progress: Progress,
    times: int,
    on_round: Callable[[int, Report], None],
    endpoint: Endpoint | None = None,
) -> Run:
    """One run comes of it, which has each test's worst round. `progress` follows the first."""
    began = time.monotonic()
    tests = {test.name: _Record(test) for test in plan.tests()}
    with ExitStack() as stack:
        endpoint = endpoint or stack.enter_context(
            open_endpoint(options.endpoint, progress, plan.endpoint)
        )
        run = execute(plan, options, progress, latest=False, endpoint=endpoint)
        # One folder for all, as tests can print its path.
        options = replace(options, out=run.folder)
        try:
            for number in range(1, times + 1):
                if number > 1:
                    run = execute(plan, options, Progress(), latest=False, endpoint=endpoint)
                if number == 1 or INTERRUPTED not in run.report.problems:
                    _observe(run, tests)
                if run.report.problems:
                    break
                on_round(number, run.report)
        # What has been found so far is still worth having.
        except KeyboardInterrupt:
            run.report.problems.append(INTERRUPTED)
        except HarnessError as error:
            run.report.problems += error.problems
    run.report.seconds = round(time.monotonic() - began, 3)
    _conclude(run, tests)
    return run


@dataclass(frozen=True, slots=True)
class _Round:
    file: FileReport
    result: bytes
    patch: bytes

    @property
    def badness(self) -> tuple[bool, bool, int]:
        return not self.file.finished, not self.file.passed, len(self.file.differences)


class _Record:
    """What one test did, round after round."""

    def __init__(self, test: PlannedTest) -> None:
        self._test = test
        self.worst: _Round | None = None
        self._first = b""
        self._rounds = 0
        self._outcomes: Counter[tuple[Span, Hashable]] = Counter()

    def add(self, this: _Round) -> None:
        is_new = this.file.status is Status.NEW
        if is_new and not self._rounds:
            self._first = this.result
        self._rounds += 1
        self._outcomes.update(set(self._changes(this.result) if is_new else _outcomes(this)))
        if not self.worst or this.badness >= self.worst.badness:
            self.worst = this

    def flaky(self) -> dict[Span, str]:
        """Each flaky statement, with what was seen of it."""
        differed: Counter[Span] = Counter()
        ways: Counter[Span] = Counter()
        for (span, _), count in self._outcomes.items():
            differed[span] += count
            ways[span] += 1
        return {
            span: f"differed in {count} of {self._rounds} runs"
            if count < self._rounds
            else f"gave {ways[span]} different outputs in {self._rounds} runs"
            for span, count in sorted(differed.items())
            if count < self._rounds or ways[span] > 1
        }

    def _changes(self, result: bytes) -> Iterator[tuple[Span, Hashable]]:
        """A test with no expected file is held to its first output."""
        if result != self._first:
            case = Case(self._test, self._test.sql_file.read_bytes(), [("", self._first)])
            for each in judge_file(case, replay(case.script(), result)).file.differences:
                if each.excuse is None:
                    yield (each.line, each.end_line), None


def _outcomes(this: _Round) -> Iterator[tuple[Span, Hashable]]:
    """What the campaign excuses may vary, as long as it stays excused."""
    for each in this.file.differences:
        # Removed SQL has no output to vary, and stands on another statement's line.
        if each.excuse is not Excuse.TOLERATED and each.edit is not Edit.REMOVED:
            # `actual` is masked, but cut where it is long.
            text = each.actual if this.file.masks else digest(this.result[slice(*each.actual_span)])
            yield (each.line, each.end_line), each.excuse or text


def _observe(run: Run, tests: dict[str, _Record]) -> None:
    patches = _patches(run.folder)
    for file in run.report.files:
        if file.result_file:
            path = run.folder / file.result_file
            tests[file.name].add(_Round(file, path.read_bytes(), patches.get(bytes(path), b"")))


def _patches(folder: Path) -> dict[bytes, bytes]:
    """The parts of regression.diffs, by their result files."""
    header = rb"(?m)^(--- .*\n\+\+\+ (%b.*)\n)" % re.escape(bytes(folder))
    parts = re.split(header, (folder / DIFFS).read_bytes())
    return {parts[at + 1]: parts[at] + parts[at + 2] for at in range(1, len(parts), 3)}


def _conclude(run: Run, tests: dict[str, _Record]) -> None:
    report = run.report
    patches = []
    for index, last in enumerate(report.files):
        record = tests[last.name]
        if worst := record.worst:
            report.files[index] = worst.file
            (run.folder / (worst.file.result_file or "")).write_bytes(worst.result)
            patches.append(worst.patch)
            _mark(report, worst.file, record.flaky())
    failed = not all(file.passed for file in report.files)
    report.exit_code = 2 if report.problems else int(failed)
    record_run(report, run.folder, b"".join(patches))


def _mark(report: Report, file: FileReport, flaky: dict[Span, str]) -> None:
    file.flaky = list(flaky)
    notes = [f"flaky: {file.name}:{line} {seen}" for (line, _), seen in flaky.items()]
    if len(notes) > _NAMED:
        notes[_NAMED:] = [f"flaky: {len(notes) - _NAMED:,} more statements of {file.name}"]
    if notes and (file.gates or not file.passed):
        file.failures += notes
        file.passed = False
    else:
        report.warnings += map(Problem, notes)
