"""The scheduler runs groups of tests in turn on one lease, and a group's tests at the same time.

A test may connect as soon as the one before it has closed its connection. It sends its first
statement only when that test's backend is gone, with its locks and temporary tables.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing

from msgspec import Struct, field
from msgspec.structs import replace

from pgregress.engine.job import Job, Outcome, do_job
from pgregress.engine.replay import Fixtures
from pgregress.engine.workers import Event, Pool, Worker
from pgregress.host.signals import Held, uninterrupted
from pgregress.model.errors import INTERRUPTED, Problem
from pgregress.model.progress import Progress
from pgregress.server.base import Lease

_SERVER_GONE = Problem(
    "the server went down and did not come back, so the rest did not run",
    "see its log; with --dsn, --restart-command can bring it back",
)
_TICK = 0.1
_GRACE = 10.0  # Seconds for interrupted tests to cancel their queries and report.


class _Task(Struct, eq=False):
    job: Job
    worker: Worker
    waits_for: set["_Task"]  # Those whose backends were still there when it was started.
    stage: Event | None = None  # LEAVING, then RAN. None while it is at work.


class Scheduler(Struct):
    """Once it has `stopped`, by Ctrl-C or for want of a server, it starts no more tests."""

    pool: Pool
    lease: Lease
    progress: Progress
    most_at_once: int | None = None
    # It is asked after each test is judged, and before the next group starts, whether to stop.
    ends_run: Callable[[Outcome], bool] | None = None
    interrupted: threading.Event = field(default_factory=threading.Event)  # By another thread.
    problems: list[Problem] = []
    stopped: bool = False
    announces: bool = True  # Its tests are the user's, and `progress` is told when they start.
    blocked: dict[str, str] = {}  # The prerequisite that stopped each.
    _tasks: dict[Worker, _Task] = {}
    fixtures: Fixtures = field(default_factory=Fixtures)
    is_replay: bool = False  # It stops at a restart, which wipes what it has restored.
    was_wiped: bool = False
    _unfinished: dict[object, Job] = {}
    _required: set[str] = set()

    def run(self, groups: Sequence[Sequence[Job]]) -> Iterator[Outcome]:
        """Yield outcomes as they come. A test that yields none left a problem, or never ran."""
        self._required |= {name for group in groups for job in group for name in job.test.requires}
        self._unfinished = {job.test.key: job for group in groups for job in group}
        # An interrupt waits for a moment when no message is half read, and no worker half made.
        with uninterrupted() as signals:
            try:
                for group in groups:
                    yield from self._run_group(group, signals)
                while self._tasks:
                    yield from self._handle_events(signals)
            except KeyboardInterrupt:
                self._stop(INTERRUPTED)
                yield from self._wind_down(signals)
            except (Exception, GeneratorExit):
                self.stopped = True
                list(self._wind_down(signals))  # Or the tests' queries would run on.
                raise

    def _run_group(self, group: Sequence[Job], signals: Held) -> Iterator[Outcome]:
        if self.stopped:
            return
        waiting, at_once = deque(group), min(len(group), self.most_at_once or len(group))
        while waiting and not self.stopped:
            if self._may_start(waiting[0], at_once):
                self._start(waiting.popleft())
            else:
                yield from self._handle_events(signals)
        while any(task.stage is None or self.ends_run for task in self._tasks.values()):
            yield from self._handle_events(signals)

    def _may_start(self, job: Job, at_once: int) -> bool:
        tasks = self._tasks.values()
        connected = (None, Event.LEAVING) if job.client.one_connection else (None,)
        return (
            sum(task.stage in connected or bool(self.ends_run) for task in tasks) < at_once
            and len(tasks) <= at_once + 1  # Beyond those at work, one leaves and one is judged.
            and not any(task.job.test.name in job.test.requires for task in tasks)
        )

    def _start(self, job: Job) -> None:
        test = job.test
        causes = (*map(self.blocked.get, test.requires), self.fixtures.lost_for(job))
        if cause := next(filter(None, causes), None):
            self.blocked[test.name] = cause
            return
        leaving = {task for task in self._tasks.values() if task.stage is Event.LEAVING}
        worker = self.pool.start((job, bool(leaving)))
        self._tasks[worker] = _Task(job, worker, leaving)
        if self.announces:
            self.progress.test_started(test)

    def _wind_down(self, signals: Held) -> Iterator[Outcome]:
        deadline = time.monotonic() + _GRACE
        while self._tasks and time.monotonic() < deadline:
            for task in self._tasks.values():  # Each time, as a worker that is starting misses it.
                if task.stage is None:
                    task.worker.process.terminate()
            yield from self._handle_events(signals)

    def _handle_events(self, signals: Held) -> Iterator[Outcome]:
        lost = []
        for worker, event, value in self.pool.events(_TICK):
            task = self._tasks[worker]
            if event is Event.LOST_CONNECTION:
                self.fixtures.note(task.job, value)
                lost.append(worker)
                continue
            task.stage = event
            if event is not Event.LEAVING:
                self._release_those_behind(task)
            if event is Event.RAN:
                self.fixtures.note(task.job, value)
                self._unfinished.pop(task.job.test.key, None)
            elif event is Event.DONE:
                del self._tasks[worker]
                value.file.notes += self.fixtures.notes_for(task.job)
                if value.file.stopped_early:
                    self.blocked.setdefault(value.test.name, value.test.name)
                yield value
                self.stopped |= bool(self.ends_run and self.ends_run(value))
            elif event is Event.FAILED:
                name = self._tasks.pop(worker).job.test.name
                self.blocked.setdefault(name, name)
                self.problems += (each if each.file else replace(each, file=name) for each in value)
        for worker in lost:
            worker.send(self._recover(signals))
        signals.deliver()
        if self.interrupted.is_set() and INTERRUPTED not in self.problems:
            raise KeyboardInterrupt
        self.progress.tick()

    def _release_those_behind(self, gone: _Task) -> None:
        for task in self._tasks.values():
            if gone in task.waits_for:
                task.waits_for.remove(gone)
                if not task.waits_for:
                    task.worker.send(True)

    def _recover(self, signals: Held) -> bool:
        if self.stopped:
            return False
        with signals.released():
            recovery = self.lease.recover()
        if not recovery.up:
            self._stop(self.lease.database.log.lack_of_space() or _SERVER_GONE)
        elif recovery.restarted and self.is_replay:
            self.stopped = self.was_wiped = True
        elif recovery.restarted:
            self._restore_fixtures()
        return not self.stopped

    def _restore_fixtures(self) -> None:
        """Run the prerequisites again. If one takes the engine down, start over without that."""
        while not self.stopped:
            jobs = self.fixtures.to_replay(self._unfinished.values(), self._required)
            with closing(Pool(do_job)) as pool:
                again = Scheduler(pool, self.lease, Progress(), is_replay=True)
                list(again.run([[job] for job in jobs]))
            if INTERRUPTED in again.problems:
                raise KeyboardInterrupt
            self.problems += again.problems
            self.fixtures.check(again.fixtures, again.was_wiped)
            if not again.was_wiped:
                self.stopped = again.stopped
                return

    def _stop(self, problem: Problem) -> None:
        self.stopped = True
        self.problems.append(problem)
