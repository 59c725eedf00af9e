"""The executor runs a plan for every command. What differs between commands is the policy."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path

from pgregress.engine.finish import Run, finish, start_run, weigh_server_logs
from pgregress.engine.job import Job, Outcome, do_job
from pgregress.engine.scheduler import Scheduler
from pgregress.engine.snapshots import Snapshot, plan_snapshot, restored_transcripts, save_snapshot
from pgregress.engine.workers import Pool
from pgregress.host.exceptions import problems_of
from pgregress.host.processes import usable_cores
from pgregress.judge.gating import conclude_file
from pgregress.kinds.judging import judge_test
from pgregress.kinds.registry import KINDS
from pgregress.model.errors import INTERRUPTED, HarnessError, Problem, harness_error
from pgregress.model.options import Options
from pgregress.model.plan import Plan, PlannedTest
from pgregress.model.policy import RUN, Policy
from pgregress.model.progress import Progress
from pgregress.model.report import EndpointInfo, Report
from pgregress.model.transcript import Transcript
from pgregress.psql.client import ClientOptions, RealPsql, find_psql
from pgregress.psql.versions import choose_version
from pgregress.server.admin import Admin
from pgregress.server.base import Database, Lease, LeaseRequest, Server
from pgregress.server.environment import named_for, regress_environment
from pgregress.server.factory import open_server
from pgregress.server.remote.scratch_database import refuse_if_named
from pgregress.server.session_settings import SessionSettings
from pgregress.suite.expected import ExpectedFiles

NULL = b"[NULL]"  # Where values are compared, psql's empty text for NULL would hide a difference.

# pg_regress sets these so that `\d+` prints the same whatever the server's defaults are.
_VARIABLES = {"HIDE_TABLEAM": "on", "HIDE_TOAST_COMPRESSION": "on"}
_FEW_WORKERS = 4

Groups = Sequence[Sequence[PlannedTest]]


def execute(
    plan: Plan,
    flags: Options,
    progress: Progress,
    policy: Policy = RUN,
    server: Server | None = None,
) -> Run:
    """Run a plan from end to end, and record it in a run folder. `server` is one to use again."""
    options = flags.over(plan.options)
    snapshot = plan_snapshot(plan, options) if policy.uses_snapshots else None
    with ExitStack() as stack:
        key = snapshot.key if snapshot else None
        server = server or stack.enter_context(open_server(flags, progress, plan.options, key))
        run = stack.enter_context(start_run(plan, policy, options.out))
        Executor(run, options, server, progress).execute(snapshot)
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


def endpoint_info(database: Database, settings: SessionSettings) -> EndpointInfo:
    return EndpointInfo(
        description=database.description,
        private=database.private,
        server_version=database.server_version,
        major=database.major,
        database=database.name,
        settings=settings.shown,
        applied_with_set=settings.applied_with_set,
        not_applied=settings.not_applied,
    )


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
    ) -> None:
        self._run, self._plan, self._policy = run, run.plan, run.policy
        self._options, self._server, self._progress = options, server, progress
        self._on_outcome, self._fallback_psql = on_outcome, fallback_psql
        folders = [*run.plan.expected_dirs, run.plan.suite_dir / "expected"]
        self._expected = ExpectedFiles.within(folders, run.plan.suite_dir / "resultmap")
        self._pool = Pool(do_job)
        self._display = ExitStack()
        self._latest: tuple[Database, ClientOptions] | None = None
        self._outcomes: dict[object, Outcome] = {}
        self._blocked: dict[str, str] = {}

    def execute(self, snapshot: Snapshot | None = None) -> None:
        """Run the plan. Once tests have begun, whatever stops them is a problem in the report."""
        plan, report = self._plan, self._run.report
        many_workers = any(len(group) > _FEW_WORKERS for group in plan.groups)
        for kind in {test.kind for test in plan.tests()}:
            KINDS[kind].preload(many_workers)
        parts = [(plan.groups, snapshot), *((((each,),), None) for each in plan.standalone)]
        try:
            with self._display, closing(self._pool):
                for groups, its_snapshot in parts:
                    if groups and not self._run_on_new_lease(groups, its_snapshot):
                        break
        except (Exception, KeyboardInterrupt) as error:
            if not self._latest:
                raise
            report.problems += problems_of(error)
        self._gather()

    def _run_on_new_lease(self, groups: Groups, snapshot: Snapshot | None) -> bool:
        """Return False if no further test may start."""
        request = LeaseRequest(self._plan.suite_dir, self._run.folder, snapshot and snapshot.key)
        with self._server.lease(request) as lease:
            if not self._policy.cleans_up:
                lease.database = replace(lease.database, journal=None)
            database = lease.database
            self._run.logs.setdefault(database.log.file, database.log)
            for test in self._plan.tests() if database.protected and not self._latest else ():
                refuse_if_named(test.text or test.source.read_bytes(), database.protected or "")
            client = self._client_for(database)
            scheduler = Scheduler(self._pool, lease, self._progress, self._limit(database, groups))
            jobs = self._jobs(groups, lease, client)
            try:
                if snapshot and not lease.restored:
                    self._schedule(scheduler, jobs[: snapshot.groups])
                    self._save(snapshot, lease, groups[: snapshot.groups])
                    del jobs[: snapshot.groups]
                self._schedule(scheduler, jobs)
            finally:
                self._run.report.problems += scheduler.problems
                self._blocked |= scheduler.blocked
        return not scheduler.stopped

    def _client_for(self, database: Database) -> ClientOptions:
        plan, options, policy = self._plan, self._options, self._policy
        env = regress_environment(database, options.env)
        settings = self._server.session_settings(database, env)
        sends_files = options.client_copy or options.client_inserts
        if options.uses_real_psql and sends_files:
            raise harness_error(
                "a real psql cannot send the suite's data files for the server",
                "use the built-in client, or --server-srcdir",
            )
        workdir = plan.workdir or plan.suite_dir
        client = ClientOptions(
            database.conninfo,
            settings.environment(env),
            workdir,
            _VARIABLES,
            choose_version(options.psql_version, plan.upstream_tag, database.server_version),
            setup_sql=settings.setup_sql,
            one_connection=options.serial,
            client_copy_dir=Path(database.folders.srcdir) if sends_files else None,
            client_copy_inserts=options.client_inserts,
            null=NULL if policy.against_reference else None,
            keeps_values=policy.keeps_values,
            takes_any_bytes=policy.like_pg_regress,
            results_folders=() if policy.like_pg_regress else _results_folders(plan),
            is_disposable=not database.journal,
            fallback_psql=self._fallback_psql,
        )
        if options.uses_real_psql:
            client = replace(
                client, psql=find_psql(options.psql, database.bindir, options.launcher)
            )
        if not self._latest:
            info = self._run.report.endpoint = endpoint_info(database, settings)
            info.client = "psql" if client.psql else "builtin"
            info.psql_version = client.psql.version if client.psql else str(client.version)
            self._progress.run_started(plan, self._run.report)
            self._display.callback(self._progress.run_ended)
        self._latest = database, client
        return client

    def _limit(self, database: Database, groups: Groups) -> int | None:
        """Return the most tests that may run at once."""
        if self._options.serial or all(len(group) == 1 for group in groups):
            return 1
        with Admin(database.conninfo, database.env) as admin:
            free = admin.free_connections()
        # Some connections are left spare: for `\c`, for look-ups, and for backends that are ending.
        room = None if free is None else max(1, free * 3 // 4)
        return min(filter(None, (self._options.jobs, room)), default=None)

    def _jobs(self, groups: Groups, lease: Lease, client: ClientOptions) -> list[list[Job]]:
        recorded, cores = restored_transcripts(lease), usable_cores()
        jobs = []
        for group in groups:
            # A test takes one core, and its backend another.
            own = replace(client, spare_core=2 * len(group) <= cores)
            jobs.append(
                [self._job(t, lease.database, own, recorded.pop(t.name, None)) for t in group]
            )
        return jobs

    def _job(
        self,
        test: PlannedTest,
        database: Database,
        client: ClientOptions,
        recorded: Transcript | None = None,
    ) -> Job:
        policy, timeout = self._policy, self._options.timeout
        major = None if policy.like_pg_regress else database.major
        expected = self._expected.candidates(test.name, major, database.platform)
        timeout = test.timeout if timeout is None else timeout
        silence = self._options.blocked_after
        client = replace(
            client,
            env=named_for(client.env, test.name),
            timeout=timeout,
            blocked_after=test.blocked_after if silence is None else silence,
        )
        expected = expected if policy.judges else ()
        return Job(
            test.masked_by(self._options),
            expected,
            database,
            client,
            policy,
            self._run.folder,
            recorded,
        )

    def _schedule(self, scheduler: Scheduler, jobs: Sequence[Sequence[Job]]) -> None:
        for outcome in scheduler.run(jobs):
            self._outcomes[outcome.test.key] = outcome
            conclude_file(outcome.file)
            self._progress.test_judged(outcome.file)
            if self._on_outcome:
                self._on_outcome(outcome)

    def _save(self, snapshot: Snapshot, lease: Lease, groups: Groups) -> None:
        outcomes = [self._outcomes.get(test.key) for group in groups for test in group]
        transcripts = {o.test.name: o.transcript for o in outcomes if o and o.transcript}
        if len(transcripts) == len(outcomes):
            self._run.report.warnings += save_snapshot(snapshot, lease, transcripts)

    def _gather(self) -> None:
        """Put the outcomes in the plan's order, with one for each test that never started."""
        run, report = self._run, self._run.report
        for test in self._plan.tests():
            if outcome := self._outcomes.get(test.key):
                run.outcomes.append(outcome)
                report.problems += outcome.problems
                continue
            if not (report.problems or test.name in self._blocked):
                report.problems.append(Problem("some tests did not run"))
            assert self._latest
            with suppress(OSError, HarnessError):  # Its job has reported that already.
                file = judge_test(self._job(test, *self._latest).open(), None).file
                file.blocked_by = self._blocked.get(test.name)
                run.outcomes.append(Outcome(test, file))
        report.warnings += self._server.warnings
        weigh_server_logs(run)


def _results_folders(plan: Plan) -> list[Path]:
    return [folder / "results" for folder in {plan.workdir or plan.suite_dir, plan.suite_dir}]
