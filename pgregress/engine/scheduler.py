"""Runs groups of tests in turn, and a group's tests at the same time."""

import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

from pgregress.engine.client import Client
from pgregress.engine.workers import Event, Line, Pool
from pgregress.host.exceptions import INTERRUPTED
from pgregress.host.signals import Held, uninterrupted
from pgregress.model.errors import Problem
from pgregress.model.plan import PlannedTest
from pgregress.model.progress import Progress
from pgregress.model.transcript import Transcript
from pgregress.server.base import Endpoint

R = TypeVar("R")
Groups = Sequence[tuple[PlannedTest, ...]]
Send = Callable[[bytes], Transcript]
# Runs in a worker, so it must pickle: gets a test's script, sends it, and makes a result of that.
Job = Callable[[PlannedTest, Send], R]

_SERVER_GONE = Problem(
    "the server went down and did not come back, so the rest did not run",
    "see its log; with --dsn, --restart-command can bring it back",
)
_TICK = 0.1
# Judging waits this long, so that it does not hold a core which the next test needs to connect.
_HANDOVER = 0.0015
_GRACE = 10.0  # for interrupted tests to cancel their queries and report


@dataclass(frozen=True, slots=True)
class _Work(Generic[R]):
    tests: Sequence[PlannedTest]
    spare_core: Sequence[bool]  # while each runs
    client: Client
    job: Job[R]

    def __call__(self, task: int, line: Line) -> R:
        test = self.tests[task]

        def send(script: bytes) -> Transcript:
            with line.interruptible():
                transcript = self.client.run(test, script, line, self.spare_core[task])
            line.tell(Event.RAN)
            time.sleep(_HANDOVER)
            return transcript

        return self.job(test, send)


@dataclass(slots=True)
class _Run:
    pool: Pool
    tests: list[PlannedTest]
    client: Client
    reload: Job[None] | None
    signals: Held
    started: int = 0
    finished: list[PlannedTest] = field(default_factory=list)


class Runner:
    """Once it has `stopped`, by Ctrl-C or for want of a server, it starts no more tests."""

    def __init__(self, endpoint: Endpoint, progress: Progress, jobs: int | None = None) -> None:
        self._endpoint = endpoint
        self._progress = progress
        self._jobs = jobs
        self.problems: list[Problem] = []
        self.stopped = False

    def run(
        self, groups: Groups, client: Client, job: Job[R], reload: Job[None] | None = None
    ) -> Iterator[tuple[PlannedTest, R]]:
        """Yields results as they come. A test that yields none has left a problem, or never ran.

        `reload` runs each prerequisite again after a restart, which may have lost its work.
        """
        tests = [test for group in groups for test in group]
        cores = _cores()  # a test takes one, and its backend another
        spare_core = [2 * len(group) <= cores for group in groups for _ in group]
        work = _Work(tests, spare_core, client, job)
        # An interrupt waits for a moment when no message is half read, and no worker half made.
        with uninterrupted() as signals, closing(Pool(work)) as pool:
            run = _Run(pool, tests, client, reload, signals)
            try:
                yield from self._run_all(run, groups)
            except (Exception, GeneratorExit):
                self.stopped = True
                list(self._wind_down(run))  # or the tests' queries would run on
                raise

    def _run_all(self, run: _Run, groups: Groups) -> Iterator[Any]:
        try:
            for group in groups:
                yield from self._run_group(run, group)
            while run.pool.busy:
                yield from self._handle_events(run)
        except KeyboardInterrupt:
            self._stop(INTERRUPTED)
            yield from self._wind_down(run)

    def _wind_down(self, run: _Run) -> Iterator[Any]:
        deadline = time.monotonic() + _GRACE
        while run.pool.busy and time.monotonic() < deadline:
            run.pool.interrupt()  # each time, as a worker that is just starting can miss it
            yield from self._handle_events(run)

    def _run_group(self, run: _Run, group: tuple[PlannedTest, ...]) -> Iterator[Any]:
        if self.stopped:
            return
        self._progress.group_started(group)
        pool, end = run.pool, run.started + len(group)
        at_once = min(len(group), self._jobs or len(group), run.client.connections or len(group))
        while pool.running or (run.started < end and not self.stopped):
            while run.started < end and pool.running < at_once and not self.stopped:
                pool.start(run.started, at_once)
                self._progress.test_started(run.tests[run.started])
                run.started += 1
            yield from self._handle_events(run)

    def _handle_events(self, run: _Run) -> Iterator[Any]:
        lost = []
        for worker, task, event, value in run.pool.events(_TICK):
            test = run.tests[task]
            if event is Event.DONE:
                yield test, value
            elif event is Event.RAN:
                run.finished.append(test)
            elif event is Event.LOST_CONNECTION:
                lost.append(worker)
            else:
                self.problems += (p if p.file else replace(p, file=test.name) for p in value)
        for worker in lost:
            worker.send(self._recover(run))
        run.signals.deliver()
        self._progress.tick()

    def _recover(self, run: _Run) -> bool:
        if self.stopped:
            return False
        with run.signals.released():
            recovery = self._endpoint.recover()
        if not recovery.up:
            self._stop(_SERVER_GONE)
        elif recovery.restarted and run.reload:
            required = {name for test in run.tests for name in test.requires}
            fixtures = [(test,) for test in run.finished if test.name in required]
            quiet = Runner(self._endpoint, Progress())
            list(quiet.run(fixtures, run.client, run.reload))
            if INTERRUPTED in quiet.problems:
                raise KeyboardInterrupt
            self.problems += quiet.problems
            self.stopped = quiet.stopped
        return not self.stopped

    def _stop(self, problem: Problem) -> None:
        self.stopped = True
        self.problems.append(problem)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
