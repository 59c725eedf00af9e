"""The executor runs a plan for every command. What differs between commands is the policy."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from msgspec.structs import replace

from pgregress.engine.capacity import has_spare_cores, most_in_one_database, most_on_copies
from pgregress.engine.collector import Collector
from pgregress.engine.finish import Run, finish, start_run, weigh_server_logs
from pgregress.engine.independent import (
    Task,
    TaskRunner,
    in_running_order,
    plan_tasks,
    prerequisites_of,
)
from pgregress.engine.job import Job, Outcome, do_job
from pgregress.engine.job_maker import JobMaker
from pgregress.engine.migrations import as_migration, command_inputs, migration_error, what_to_keep
from pgregress.engine.parts import Groups, Parts, divide
from pgregress.engine.scheduler import Scheduler
from pgregress.engine.snapshots import Snapshot, restored_transcripts, save_snapshot
from pgregress.engine.workers import Pool
from pgregress.host.exceptions import problems_of
from pgregress.kinds.registry import KINDS
from pgregress.model.errors import INTERRUPTED, HarnessError, harness_error, raise_problems
from pgregress.model.options import Options, Protocol
from pgregress.model.plan import Plan, PlannedTest
from pgregress.model.policy import RUN, Policy
from pgregress.model.progress import Progress
from pgregress.model.report import MigrationsInfo, Report
from pgregress.psql.client import ClientOptions, RealPsql
from pgregress.server.base import Database, Lease, LeaseRequest, Server
from pgregress.server.factory import open_server
from pgregress.server.private.kept import kept_server_of, stop_kept_server
from pgregress.server.remote.scratch_database import refuse_if_named

_FEW_WORKERS = 4


def execute(
    plan: Plan,
    flags: Options,
    progress: Progress,
    policy: Policy = RUN,
    server: Server | None = None,
) -> Run:
    """Run a plan from end to end, and record it in a run folder. `server` is one to use again."""
    if flags.protocol is Protocol.BINARY:
        cause = "expected files hold text, so --protocol binary is for `compare` and `fuzz`"
        raise harness_error(cause, "use --protocol extended")
    options = flags.over(plan.options)
    if kept := kept_server_of(plan.root):
        stop_kept_server(kept)
    with ExitStack() as stack:
        parts = divide(plan, options, policy)
        key = parts.snapshot.key if parts.snapshot else None
        server = server or stack.enter_context(open_server(flags, progress, plan.options, key))
        run = stack.enter_context(start_run(plan, policy, options.out))

        def open_second() -> Server:
            # The first server still has the port that was asked for.
            own = replace(flags, port=0) if options.port and not flags.dsn else flags
            return stack.enter_context(open_server(own, progress, plan.second_options))

        Executor(run, options, server, progress, parts=parts).execute(open_second)
        finish(run)
    return run


def execute_or_record(plan: Plan, flags: Options, progress: Progress, policy: Policy = RUN) -> Run:
    """Execute a plan. A run that cannot even begin is recorded too, as invalid."""
    try:
        return execute(plan, flags, progress, policy)
    except HarnessError as error:
        return record_failure(plan, policy, flags.out, error)


def record_failure(plan: Plan, policy: Policy, out: Path | None, error: HarnessError) -> Run:
    with start_run(plan, policy, out) as run:
        run.report.problems += error.problems
        finish(run)
    return run


def raise_if_interrupted(report: Report) -> None:
    """Pass on the Ctrl-C that a run took for itself in order to save its report."""
    if INTERRUPTED in report.problems:
        raise KeyboardInterrupt


class Executor:
    """An Executor takes a lease for each part of a plan, runs its tests, and fills in the run."""

    def __init__(
        self,
        run: Run,
        options: Options,
        server: Server,
        progress: Progress,
        on_outcome: Callable[[Outcome], None] | None = None,
        fallback_psql: RealPsql | None = None,
        parts: Parts | None = None,
    ) -> None:
        self._run, self._plan, self._policy, self._report = run, run.plan, run.policy, run.report
        self._options, self._server, self._progress = options, server, progress
        self._collector = Collector(run, progress, on_outcome)
        self._parts = parts or divide(run.plan, options, run.policy)
        self._maker = JobMaker(run, options, server, fallback_psql)
        self._pool = Pool(do_job)
        self._display = ExitStack()
        self._first: tuple[Database, ClientOptions] | None = None
        self._interrupted = threading.Event()

    def execute(self, open_second: Callable[[], Server] | None = None) -> None:
        """Run the plan. Once tests have begun, whatever stops them is a problem in the report."""
        parts = self._parts
        many_workers = any(len(tests) > _FEW_WORKERS for tests in (parts.apart, *parts.shared))
        for kind in {test.kind for test in self._plan.tests()}:
            KINDS[kind].preload(many_workers)
        try:
            with self._display, closing(self._pool):
                if parts.shared:
                    self._run_together(parts.shared, parts.snapshot)
                if parts.apart and self._server.can_copy and not self._collector.is_stopped:
                    self._run_on_copies(parts.apart, None if parts.shared else parts.snapshot)
                for test in (*(() if self._server.can_copy else parts.apart), *parts.standalone):
                    if not self._collector.is_stopped:
                        self._run_alone(test)
                if parts.second and not self._collector.is_stopped:
                    if open_second:
                        self._move_to(open_second())
                    self._run_together(parts.second, None)
        except (Exception, KeyboardInterrupt) as error:
            if not self._first:
                raise
            self._report.problems += problems_of(error)
        self._collector.complete(self._job_that_never_started)
        self._report.warnings += self._server.warnings
        weigh_server_logs(self._run)

    @contextmanager
    def migrated_lease(self) -> Iterator[Lease]:
        """Yield a migrated database for the caller's own use. Raise if a migration fails."""
        with ExitStack() as stack:
            with closing(self._pool):
                snapshot = self._parts.snapshot
                lease = stack.enter_context(self._lease(snapshot))
                self._migrate(lease, self._scheduler(lease, self._pool), snapshot)
            raise_if_interrupted(self._report)
            raise_problems([*self._report.problems, *filter(None, [self._report.migration_error])])
            yield lease

    @contextmanager
    def _lease(self, snapshot: Snapshot | None, any_name: bool = False) -> Iterator[Lease]:
        folders = self._plan.suite_dir, self._run.folder
        with self._server.lease(
            LeaseRequest(*folders, snapshot and snapshot.key, any_name)
        ) as lease:
            if not self._policy.cleans_up:
                lease.database = replace(lease.database, journal=None)
            if not self._first:
                self._begin(lease.database)
            yield lease

    def _move_to(self, server: Server) -> None:
        self._report.warnings += (
            each for each in self._server.warnings if each not in server.warnings
        )
        self._server, self._maker = server, JobMaker(self._run, server.options, server, None)

    def _begin(self, database: Database) -> None:
        for test in self._plan.tests() if database.protected else ():
            refuse_if_named(test.text or test.source.read_bytes(), database.protected or "")
        client = self._maker.client_for(database)
        self._report.endpoint = self._maker.endpoint(database, client)
        self._report.warnings += self._parts.warnings
        self._progress.run_started(self._plan, self._report)
        self._display.callback(self._progress.run_ended)
        self._first = database, client

    def _scheduler(self, lease: Lease, pool: Pool, limit: int | None = 1) -> Scheduler:
        self._run.logs.setdefault(lease.database.log.file, lease.database.log)
        ends_run = self._collector.has_failure if self._options.stop_at_failure else None
        return Scheduler(pool, lease, self._progress, limit, ends_run, self._interrupted)

    def _run_together(self, groups: Groups, snapshot: Snapshot | None) -> None:
        """Run groups of tests in turn, in one database."""
        with self._lease(snapshot) as lease:
            limit = most_in_one_database(self._options, lease.database, groups)
            scheduler = self._scheduler(lease, self._pool, limit)
            jobs = self._jobs(groups, lease)
            cached = snapshot.groups if snapshot and not lease.restored else 0
            self._migrate(lease, scheduler, snapshot, jobs[:cached])
            self._collector.collect(scheduler, jobs[cached:])
            self._keep_if_failed(lease, [test for group in groups for test in group])

    def _run_alone(self, test: PlannedTest) -> None:
        """Run a test on a new lease, after the migrations and its prerequisites."""
        earlier = prerequisites_of(test, {each.name: each for each in self._plan.tests()})
        with self._lease(None) as lease:
            scheduler = self._scheduler(lease, self._pool)
            self._migrate(lease, scheduler, None)
            *replays, own = (job for (job,) in self._jobs([[t] for t in (*earlier, test)], lease))
            self._collector.collect(
                scheduler, [[_replayed(job)] for job in replays], is_judged=False
            )
            self._collector.collect(scheduler, [[own]], ran_after=earlier)
            self._keep_if_failed(lease, [test])

    def _run_on_copies(self, tests: Sequence[PlannedTest], snapshot: Snapshot | None) -> None:
        with self._lease(snapshot, any_name=True) as lease:
            self._migrate(lease, self._scheduler(lease, self._pool), snapshot)
            if self._collector.is_stopped:
                return
            jobs = most_on_copies(self._options, lease.database, tests)
            root = lease.into_template(changed=bool(self._parts.migrations and not lease.restored))

        spare_core = has_spare_cores(jobs)

        def run_task(task: Task, lease: Lease, pool: Pool) -> bool:
            test = task.test
            client = replace(self._maker.client_for(lease.database), spare_core=spare_core)
            job = self._maker.job(test, lease.database, client)
            job = job if task.is_judged else _replayed(job)
            scheduler = self._scheduler(lease, pool)
            self._collector.collect(scheduler, [[job]], task.is_judged, task.ancestors())
            if scheduler.blocked:
                self._collector.blocked |= dict.fromkeys(
                    (t.name for t in task.descendants()), test.name
                )
            if self._collector.is_stopped or scheduler.problems:
                runner.stop()
            if task.is_judged and (scheduler.blocked or not task.children):
                self._keep_if_failed(lease, [test], is_copy=True)
            return not scheduler.blocked

        order = list(
            in_running_order(plan_tasks(tests, list(self._plan.tests())), self._plan.durations)
        )
        runner = TaskRunner(order, root, run_task)
        with closing(root):
            runner.run(jobs, self._progress, self._interrupted.set)

    def _migrate(
        self,
        lease: Lease,
        scheduler: Scheduler,
        snapshot: Snapshot | None,
        cached_too: Sequence[Sequence[Job]] = (),
    ) -> None:
        """Load the migrations, run the prerequisites that are to be cached, and save the result."""
        migrations, transcripts = self._parts.migrations, restored_transcripts(lease)
        info = MigrationsInfo(sum(each.kind == "script" for each in migrations), bool(transcripts))
        began = time.monotonic()
        for (job,) in () if transcripts else self._jobs([[each] for each in migrations], lease):
            inputs = command_inputs(job.test, self._options)
            job = as_migration(job, self._plan.root)
            for outcome in self._collector.collect(scheduler, [[job]], is_judged=False):
                assert outcome.transcript
                transcripts[job.test.name] = what_to_keep(outcome.transcript, inputs)
                info.error = migration_error(job.test, outcome.transcript)
                self._report.problems += outcome.problems
            if info.error or job.test.name not in transcripts:
                self._collector.is_stopped = scheduler.stopped = True
                break
        info.seconds = round(time.monotonic() - began, 3)
        if migrations and (info.error or not self._report.migrations):
            self._report.migrations = info
            self._run.migrations_read = [each.footprint for each in transcripts.values()]
            self._progress.migrated(info)
        outcomes = self._collector.collect(scheduler, cached_too)
        transcripts |= {each.test.name: each.transcript for each in outcomes if each.transcript}
        is_whole = len(transcripts) == len(migrations) + sum(map(len, cached_too))
        if snapshot and is_whole and not (lease.restored or self._collector.is_stopped):
            self._report.warnings += save_snapshot(snapshot, lease, transcripts)

    def _jobs(self, groups: Groups, lease: Lease) -> list[list[Job]]:
        database, recorded = lease.database, restored_transcripts(lease)
        client, jobs = self._maker.client_for(database), []
        for group in groups:
            own = replace(client, spare_core=has_spare_cores(len(group)))
            jobs.append(
                [self._maker.job(t, database, own, recorded.pop(t.name, None)) for t in group]
            )
        return jobs

    def _job_that_never_started(self, test: PlannedTest) -> Job:
        assert self._first
        return self._maker.job(test, *self._first)

    def _keep_if_failed(
        self, lease: Lease, tests: Sequence[PlannedTest], is_copy: bool = False
    ) -> None:
        if self._options.keep:
            self._collector.keep_if_failed(lease, tests, is_copy)


def _replayed(job: Job) -> Job:
    return replace(job, policy=replace(job.policy, judges=False))
