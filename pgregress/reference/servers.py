"""The two servers of a command, and the run that it leaves behind."""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from pgregress.engine.client import client_for, psql_version
from pgregress.engine.finish import Run, new_report, record_run
from pgregress.engine.scheduler import Groups, Runner, Send
from pgregress.host.exceptions import problems_of
from pgregress.model.errors import HarnessError, Problem, harness_error
from pgregress.model.options import EndpointSpec, RunOptions, Selection
from pgregress.model.plan import Plan, PlannedTest
from pgregress.model.progress import Progress
from pgregress.model.report import Report
from pgregress.model.transcript import Transcript
from pgregress.runs.folder import SERVER_LOG, new_run
from pgregress.server.base import Database, Endpoint
from pgregress.server.factory import open_endpoint
from pgregress.suite.loader import open_suite
from pgregress.suite.locate import campaign_in
from pgregress.suite.planning import plan_of

T = TypeVar("T")

# psql prints NULL as it does an empty string, which would hide a disagreement.
NULL = b"[NULL]"
SHOW_NULLS = b"\\pset null %b\n" % NULL

_TARGET_FLAGS = ("--use-existing", "--dsn", "--pg", "--bindir")


@dataclass(frozen=True, slots=True)
class Transcripts:
    by_test: dict[str, Transcript]
    problems: list[Problem]  # why some are missing


@dataclass(slots=True)
class Servers:
    plan: Plan
    options: RunOptions
    progress: Progress
    target: Endpoint
    reference: Endpoint
    folder: Path
    report: Report
    null: bytes | None = None  # how psql is to print one
    began: float = field(default_factory=time.monotonic)

    def database(self, endpoint: Endpoint, stack: ExitStack, *scripts: bytes) -> Database:
        """A fresh one, until `stack` is closed."""
        opening = endpoint.database(scripts=scripts)
        is_target = endpoint is self.target
        return stack.enter_context(opening) if is_target else _enter_reference(stack, opening)

    def run(self, endpoint: Endpoint, groups: Groups, scripts: Mapping[str, bytes]) -> Transcripts:
        """Runs tests as `run` does, in a fresh database. The reference must go first."""
        plan, options = self.plan, self.options
        with ExitStack() as stack:
            paths = stack.enter_context(
                endpoint.paths(plan.suite_dir, self.folder, options.dlpath, scripts.values())
            )
            database = self.database(endpoint, stack, *scripts.values())
            if endpoint is self.reference:
                # One psql for both, or its own differences would pass for the servers'.
                asked = options.psql_version
                version = psql_version(asked, plan.upstream_tag, database.server_version)
                self.options = options = replace(options, psql_version=str(version))
            client = client_for(endpoint, database, paths, plan, options)
            client = replace(client, options=replace(client.options, null=self.null))
            if endpoint is self.target:
                self.report.endpoint = client.info
            else:
                self.report.reference = client.info
            runner = Runner(
                endpoint, _Ticking(self.progress), 1 if options.serial else options.jobs
            )
            job = _Transcribe(scripts)
            found = {test.name: each for test, each in runner.run(groups, client, job, job.reload)}
        return Transcripts(found, runner.problems)

    def run_one(self, endpoint: Endpoint, test: PlannedTest, script: bytes) -> Transcript:
        ran = self.run(endpoint, [(test,)], {test.name: script})
        if ran.problems:
            raise HarnessError(*ran.problems)
        return ran.by_test[test.name]

    @contextmanager
    def keeping_problems(self) -> Iterator[None]:
        """What stops the block goes into the report, so that nothing found before is lost."""
        try:
            yield
        except (HarnessError, KeyboardInterrupt) as error:
            self.report.problems += problems_of(error)

    @contextmanager
    def working_on(self, tests: Iterable[PlannedTest]) -> Iterator[None]:
        """As `keeping_problems`, and the display counts `tests`, which are no files."""
        plan = replace(self.plan, groups=tuple((each,) for each in tests))
        self.progress.run_started(plan, self.report)
        try:
            with self.keeping_problems():
                yield
        finally:
            self.progress.run_ended()

    def record(self, diffs: bytes = b"", latest: bool = True) -> Run:
        report = self.report
        report.warnings += self.target.warnings + list(map(of_reference, self.reference.warnings))
        report.problems += (
            Problem(f"Valgrind found a memory error in server process {pid}", f"see {SERVER_LOG}")
            for pid in self.target.log.valgrind_findings()
        )
        self.target.log.save(self.folder / SERVER_LOG)
        report.exit_code = 2 if report.problems else int(not all(f.passed for f in report.files))
        report.seconds = round(time.monotonic() - self.began, 3)
        record_run(report, self.folder, diffs, latest)
        return Run(report, self.folder)


@contextmanager
def both_servers(
    command: str, plan: Plan, options: RunOptions, reference: EndpointSpec, progress: Progress
) -> Iterator[Servers]:
    if reference.dsn and reference.pg:
        fix = "leave out --reference-pg, or else --reference and PGREGRESS_REFERENCE"
        raise harness_error("there are two references", fix)
    if options.client == "psql" or options.psql:
        cause = f"`{command}` needs SQLSTATEs, which only the built-in client gives"
        raise harness_error(cause, "leave out --client and --psql")
    flags = options.endpoint
    # Whatever shapes the database goes to both; whatever tunes the server is the target's alone.
    reference = reference.over(
        EndpointSpec(
            dbname=flags.dbname,
            encoding=flags.encoding,
            locale=flags.locale,
            extensions=flags.extensions,
            extension_dir=None if reference.dsn else flags.extension_dir,
        )
    )
    report = new_report(plan, command)
    with ExitStack() as stack:
        target = stack.enter_context(open_endpoint(flags, progress, plan.endpoint))
        other = _enter_reference(stack, open_endpoint(reference, progress, plan.endpoint))
        folder = stack.enter_context(new_run(plan.root, options.out))
        yield Servers(plan, options, progress, target, other, folder, report)


def plan_with_no_tests(selection: Selection, progress: Progress) -> Plan:
    """For the campaign's keys, where there is one. No suite is needed."""
    cwd = selection.cwd.resolve()
    if selection.campaign or selection.suite or campaign_in(cwd, "default"):
        suite = open_suite(selection, progress)
        if suite.campaign.problems:
            raise HarnessError(*suite.campaign.problems)
        return plan_of(suite, [])
    return Plan(cwd, cwd, ())


def of_reference(problem: Problem) -> Problem:
    fix = problem.fix
    if any(flag in fix for flag in _TARGET_FLAGS):
        fix = (
            "give --reference a server where pgregress can create its database, or --reference-pg "
            "a version that exists; with neither, a private PostgreSQL is started"
        )
    return replace(problem, cause=f"the reference: {problem.cause}", fix=fix)


def _enter_reference(stack: ExitStack, manager: AbstractContextManager[T]) -> T:
    try:
        return stack.enter_context(manager)
    except HarnessError as error:
        raise HarnessError(*map(of_reference, error.problems)) from None


@dataclass(frozen=True, slots=True)
class _Transcribe:
    scripts: Mapping[str, bytes]

    def __call__(self, test: PlannedTest, send: Send) -> Transcript:
        return send(self.scripts[test.name])

    def reload(self, test: PlannedTest, send: Send) -> None:
        self(test, send)


class _Ticking(Progress):
    """Keeps the display alive, but announces no test: each runs more than once."""

    def __init__(self, display: Progress) -> None:
        self._display = display

    def tick(self) -> None:
        self._display.tick()
