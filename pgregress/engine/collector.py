"""This module collects outcomes from a run's schedulers, which may be in several threads."""

import shlex
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress

from pgregress.engine.finish import Run
from pgregress.engine.job import Job, Outcome
from pgregress.engine.scheduler import Scheduler
from pgregress.judge.gating import conclude_file
from pgregress.kinds.judging import judge_test
from pgregress.model.errors import HarnessError, Problem
from pgregress.model.plan import PlannedTest
from pgregress.model.progress import Progress
from pgregress.model.report import KeptDatabase
from pgregress.server.base import Lease


class Collector:
    """A Collector puts outcomes into the run, and knows when no further test may start."""

    def __init__(
        self, run: Run, progress: Progress, on_outcome: Callable[[Outcome], None] | None
    ) -> None:
        self.is_stopped = False
        self.blocked: dict[str, str] = {}  # The prerequisite that kept each test from running.
        self._run, self._report = run, run.report
        self._progress, self._on_outcome = progress, on_outcome
        self._outcomes: dict[object, Outcome] = {}
        self._lock = threading.RLock()

    def collect(
        self,
        scheduler: Scheduler,
        jobs: Sequence[Sequence[Job]],
        is_judged: bool = True,
        ran_after: Sequence[PlannedTest] | None = None,
    ) -> list[Outcome]:
        """Run jobs, and return their outcomes. Those that are judged also go into the run."""
        outcomes, known = [], len(scheduler.problems)
        earlier = None if ran_after is None else tuple(test.name for test in ran_after)
        scheduler.announces = is_judged
        try:
            for outcome in scheduler.run(jobs):
                outcomes.append(outcome)
                if is_judged:
                    outcome.ran_after = earlier
                    self._record(outcome)
                elif outcome.transcript and outcome.transcript.exit_status:
                    scheduler.blocked.setdefault(outcome.test.name, outcome.test.name)
        finally:
            with self._lock:
                self._report.problems += scheduler.problems[known:]
                flaws = scheduler.fixtures.flawed.values()
                self._report.warnings += (w for w in flaws if w not in self._report.warnings)
                self.blocked |= scheduler.blocked
                self.is_stopped |= scheduler.stopped
        return outcomes

    def _record(self, outcome: Outcome) -> None:
        with self._lock:
            self._outcomes[outcome.test.key] = outcome
            conclude_file(outcome.file)
            self._progress.test_judged(outcome.file)
            if self._on_outcome:
                self._on_outcome(outcome)

    def has_failure(self, latest: Outcome) -> bool:
        """Return whether a test has failed, for -x. The report names the first that did."""
        if self._outcomes.get(latest.test.key) is latest and not latest.file.passed:
            self._report.stopped_by = self._report.stopped_by or latest.test.name
        return bool(self._report.stopped_by)

    def keep_if_failed(self, lease: Lease, tests: Sequence[PlannedTest], is_copy: bool) -> None:
        """Leave the database of the first test that fails, for --keep."""
        outcomes = filter(None, (self._outcomes.get(test.key) for test in tests))
        failed = next((each.test.name for each in outcomes if not each.file.passed), None)
        report = self._report
        with self._lock:
            if not failed or report.kept or report.problems:
                return
            report.kept = KeptDatabase(failed, "")
        report.kept.command = shlex.join(["psql", lease.keep(self._run.plan.root)])
        if not (is_copy or lease.database.private):  # The next lease would clear it away.
            self.is_stopped, report.stopped_by = True, failed

    def complete(self, job_of: Callable[[PlannedTest], Job]) -> None:
        """Put the outcomes in the plan's order, with one for each test that never started."""
        run, report = self._run, self._report
        for test in run.plan.tests():
            if outcome := self._outcomes.get(test.key):
                run.outcomes.append(outcome)
                report.warnings += outcome.warnings
                report.problems += outcome.problems
                continue
            if not (report.problems or report.was_cut_short or test.name in self.blocked):
                report.problems.append(Problem("some tests did not run"))
            with suppress(OSError, HarnessError):  # Its job has reported that already.
                file = judge_test(job_of(test).open(), None).file
                file.blocked_by = self.blocked.get(test.name)
                if error := report.migration_error:
                    file.failures.append(f"it did not run, as a migration failed: {error}")
                run.outcomes.append(Outcome(test, file))
        report.problems[:] = dict.fromkeys(report.problems)
