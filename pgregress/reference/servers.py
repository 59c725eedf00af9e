"""This module opens a command's two servers, runs scripts on them, and records its run."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from msgspec.structs import replace

from pgregress.engine.executor import Executor
from pgregress.engine.finish import Run, finish, start_run, weigh_server_logs
from pgregress.engine.job_maker import NULL
from pgregress.engine.parts import Groups
from pgregress.host.exceptions import problems_of
from pgregress.host.files import write_atomically
from pgregress.model.errors import HarnessError, Problem, harness_error
from pgregress.model.options import Options, Protocol
from pgregress.model.plan import Plan, PlannedTest
from pgregress.model.policy import Policy
from pgregress.model.progress import Progress
from pgregress.model.report import FileReport
from pgregress.model.text import digest
from pgregress.model.transcript import Transcript
from pgregress.runs.folder import RESULTS
from pgregress.server.base import Lease, LeaseRequest, Server
from pgregress.server.factory import open_server

SHOW_NULLS = b"\\pset null %b\n" % NULL

_OTHER_REFERENCE = (
    "give --reference a server where pgregress can create its database, or --reference-pg "
    "a version that exists; with neither, a private PostgreSQL is started"
)


class Servers:
    """Servers holds a command's target and reference, and the run that it records."""

    def __init__(
        self, run: Run, options: Options, progress: Progress, target: Server, reference: Server
    ) -> None:
        self.run, self.plan, self.report = run, run.plan, run.report
        self.options = options  # These are the target's, but they say how scripts run on both.
        self.progress, self.target, self.reference = progress, target, reference

    @property
    def protocol(self) -> Protocol:
        return self.options.protocol or Protocol.SIMPLE

    def lease(self, server: Server, stack: ExitStack) -> Lease:
        """Take a fresh database, and keep it until `stack` is closed."""
        if server is self.reference:
            with _blaming_the_reference():
                return stack.enter_context(server.lease(LeaseRequest()))
        lease = stack.enter_context(server.lease(LeaseRequest()))
        self.run.logs.setdefault(lease.database.log.file, lease.database.log)
        return lease

    def transcripts(
        self, server: Server, groups: Groups, scripts: Mapping[str, bytes]
    ) -> tuple[dict[object, Transcript], list[Problem]]:
        """Run these scripts in the place of the tests' files, in a fresh database.

        A test that has none here runs as it is.
        Return the transcripts by test key, and any problems. Call this for the reference first.
        """
        tests = [
            [replace(t, text=scripts[t.name], skips=()) if t.name in scripts else t for t in group]
            for group in groups
        ]
        plan = replace(self.plan, groups=tuple(map(tuple, tests)), standalone=())
        run, is_target = Run(plan, self.run.policy, self.run.folder), server is self.target
        with ExitStack() if is_target else _blaming_the_reference():
            Executor(run, self.options, server, _Ticking(self.progress)).execute()
        if is_target:
            self.report.endpoint, self.run.logs = run.report.endpoint, run.logs | self.run.logs
        else:
            self.report.reference = run.report.endpoint
            # Both use one psql version, or differences between versions would blame the target.
            self.options = replace(self.options, psql_version=run.report.endpoint.psql_version)
        problems = [each if is_target else of_reference(each) for each in run.report.problems]
        return {o.test.key: o.transcript for o in run.outcomes if o.transcript}, problems

    def run_one(self, server: Server, test: PlannedTest, script: bytes) -> Transcript:
        transcripts, problems = self.transcripts(server, [(test,)], {test.name: script})
        if problems:
            raise HarnessError(*problems)
        return transcripts[test.key]

    def save(self, name: str, content: bytes) -> Path:
        """Write a file in the run's results folder, and return its path."""
        path = self.run.folder / RESULTS / name
        write_atomically(path, content, durable=False)
        return path

    def add_generated(self, file: FileReport, lines: Iterable[str]) -> None:
        """Add a report entry whose SQL comes from no file of the user's, and save that SQL."""
        text = "\n".join(lines).encode()
        file.sql_file, file.sql_digest = str(self.save(f"{file.name}.sql", text)), digest(text)
        self.report.files.append(file)

    @contextmanager
    def keeping_problems(self) -> Iterator[None]:
        """Put an error that stops the block into the report, so that no earlier result is lost."""
        try:
            yield
        except (HarnessError, KeyboardInterrupt) as error:
            self.report.problems += problems_of(error)

    @contextmanager
    def working_on(self, tests: Iterable[PlannedTest]) -> Iterator[None]:
        """Act as `keeping_problems`, and show progress through `tests`, which are not files."""
        plan = replace(self.plan, groups=tuple((each,) for each in tests))
        self.progress.run_started(plan, self.report)
        try:
            with self.keeping_problems():
                yield
        finally:
            self.progress.run_ended()

    def record(self) -> Run:
        report = self.report
        report.warnings += self.target.warnings + list(map(of_reference, self.reference.warnings))
        weigh_server_logs(self.run)
        report.problems = list(dict.fromkeys(report.problems))
        finish(self.run)
        return self.run


@contextmanager
def both_servers(
    policy: Policy, plan: Plan, flags: Options, reference: Options, progress: Progress
) -> Iterator[Servers]:
    if reference.dsn and reference.pg:
        fix = "leave out --reference-pg, or else --reference and PGREGRESS_REFERENCE"
        raise harness_error("there are two references", fix)
    if flags.uses_real_psql:
        cause = f"`{policy.command}` needs SQLSTATEs, which only the built-in client gives"
        raise harness_error(cause, "leave out --client and --psql")
    if policy.generated and reference.dsn:
        # Both databases are open at once, perhaps in one cluster, so they need different names.
        reference = replace(reference, dbname="pgregress_reference")
    # Options that shape the database go to both. Options that tune the server go to the target.
    shared = Options(
        dbname=flags.dbname,
        encoding=flags.encoding,
        locale=flags.locale,
        extensions=flags.extensions,
        roles=flags.roles,
        extension_dir=() if reference.dsn else flags.extension_dir,
        migrations=flags.migrations,
        dlpath=flags.dlpath,
    )
    with ExitStack() as stack:
        target = stack.enter_context(open_server(flags, progress, plan.options))
        with _blaming_the_reference():
            keys = plan.options.for_another_server()
            other = stack.enter_context(open_server(reference.over(shared), progress, keys))
        run = stack.enter_context(start_run(plan, policy, flags.out))
        yield Servers(run, flags.over(plan.options), progress, target, other)


def of_reference(problem: Problem, fix: str = "") -> Problem:
    """Return the problem as the reference's, without its fix, which names the target's flags."""
    return replace(problem, cause=f"the reference: {problem.cause}", fix=fix)


@contextmanager
def _blaming_the_reference() -> Iterator[None]:
    try:
        yield
    except HarnessError as error:
        raise HarnessError(*(of_reference(p, _OTHER_REFERENCE) for p in error.problems)) from None


class _Ticking(Progress):
    """This keeps the display moving but announces no test, because each runs more than once."""

    def __init__(self, display: Progress) -> None:
        self._display = display

    def tick(self) -> None:
        self._display.tick()
