"""`run --repeat` runs a plan many times, and names the statements whose output varies."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack

from msgspec.structs import replace

from pgregress.engine.executor import Executor
from pgregress.engine.finish import Run, finish, start_run
from pgregress.engine.job import Outcome
from pgregress.host.exceptions import problems_of
from pgregress.judge.gating import conclude_file
from pgregress.kinds.judging import judge_test
from pgregress.kinds.registry import KINDS
from pgregress.model.errors import INTERRUPTED, HarnessError, Problem
from pgregress.model.options import Options
from pgregress.model.plan import Plan
from pgregress.model.policy import Policy
from pgregress.model.progress import Progress
from pgregress.model.report import Edit, Excuse, FileReport, Report, Status
from pgregress.model.text import digest
from pgregress.model.transcript import Transcript
from pgregress.server.base import Server
from pgregress.server.factory import open_server

_NAMED = 20  # The most flaky statements of one file to name. The report's `flaky` has them all.

Span = tuple[int, int, str]  # A unit's first and last lines, and its name if it has one.


def repeat(
    plan: Plan,
    flags: Options,
    progress: Progress,
    times: int,
    on_round: Callable[[int, Report], None],
    policy: Policy,
    server: Server | None,
) -> Run:
    """Return one run, which has each test's worst round. `progress` follows the first round."""
    options = flags.over(plan.options)
    policy = replace(policy, keeps_transcripts=True, uses_snapshots=False)
    records = {test.key: _Record() for test in plan.tests()}
    with ExitStack() as stack:
        server = server or stack.enter_context(open_server(flags, progress, plan.options))
        # All rounds share one folder, as tests can print its path.
        run = stack.enter_context(start_run(plan, policy, options.out))
        report = run.report
        for number in range(1, times + 1):
            fresh = replace(report, warnings=[], problems=[])
            this = replace(run, report=fresh, outcomes=[], logs={})
            try:
                Executor(this, options, server, progress if number == 1 else Progress()).execute()
            except (KeyboardInterrupt, HarnessError) as error:
                if number == 1:
                    raise
                report.problems += problems_of(error)  # What has been found is still worth having.
                break
            report.migrations, report.stopped_by = this.report.migrations, this.report.stopped_by
            report.kept, run.migrations_read = this.report.kept, this.migrations_read
            report.endpoint, run.logs = this.report.endpoint, this.logs | run.logs
            report.problems += this.report.problems
            if number > 1 and INTERRUPTED in report.problems:
                break  # Tests that were cut short would look flaky.
            for outcome in this.outcomes:
                conclude_file(outcome.file)
                records[outcome.test.key].add(outcome)
            if report.problems or report.kept or report.was_cut_short:
                break
            on_round(number, Report(files=[outcome.file for outcome in this.outcomes]))
        report.warnings += server.warnings
        for record in records.values():
            if worst := record.worst:
                run.outcomes.append(worst)
                _mark(report, worst.file, record.flaky())
                if worst.transcript and worst.file.result_file:
                    (run.folder / worst.file.result_file).write_bytes(worst.transcript.output)
        finish(run)
    return run


class _Record:
    """A record holds what one test did, round after round."""

    def __init__(self) -> None:
        self.worst: Outcome | None = None
        self._first: bytes | None = None
        self._rounds = 0
        self._outcomes: Counter[tuple[Span, Hashable]] = Counter()

    def add(self, this: Outcome) -> None:
        if this.transcript:
            self._rounds += 1
            self._outcomes.update(set(self._variations(this, this.transcript)))
        if not self.worst or (this.transcript and _badness(this.file) >= _badness(self.worst.file)):
            self.worst = this

    def flaky(self) -> dict[Span, str]:
        """Return the lines of each flaky statement, with a phrase that says how it varied."""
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

    def _variations(self, this: Outcome, transcript: Transcript) -> Iterator[tuple[Span, Hashable]]:
        """Yield each difference with what it printed. An excused one may vary freely."""
        file, output = this.file, transcript.output
        if file.status is Status.NEW:  # Its first output stands in for an expected file.
            self._first = output if self._first is None else self._first
            opened = KINDS[file.kind](this.test, this.test.source.read_bytes(), [("", self._first)])
            differences = judge_test(opened, transcript).file.differences
            yield from (((d.line, d.end_line, d.case), None) for d in differences if not d.excuse)
            return
        for each in file.differences:
            # Removed SQL has no output to vary, and stands on another statement's line.
            if each.excuse is not Excuse.TOLERATED and each.edit is not Edit.REMOVED:
                # `actual` is masked, but cut where it is long.
                text = each.actual if file.all_masks else digest(output[slice(*each.actual_span)])
                yield (each.line, each.end_line, each.case), each.excuse or text


def _badness(file: FileReport) -> tuple[bool, bool, int]:
    return not file.finished, not file.passed, len(file.differences)


def _mark(report: Report, file: FileReport, flaky: dict[Span, str]) -> None:
    file.flaky = list(dict.fromkeys((first, last) for first, last, _ in flaky))
    notes = [
        " ".join(filter(None, (f"flaky: {file.name}:{line}", case and f'"{case}"', seen)))
        for (line, _, case), seen in flaky.items()
    ]
    if len(notes) > _NAMED:
        notes[_NAMED:] = [f"flaky: {len(notes) - _NAMED:,} more statements of {file.name}"]
    if notes and (file.gates or not file.passed):
        file.failures += notes
    else:
        report.warnings += map(Problem, notes)
