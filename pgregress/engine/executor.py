"""A plan's tests on an open endpoint, each in its database, gathered into a report."""

import os
import pickle
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from pgregress.engine.client import Client, client_for
from pgregress.engine.finish import weigh_server_log
from pgregress.engine.job import Examined, Examiner
from pgregress.engine.scheduler import Groups, Runner
from pgregress.engine.snapshots import CachedStart
from pgregress.host.exceptions import problems_of
from pgregress.model.errors import Problem
from pgregress.model.options import RunOptions
from pgregress.model.plan import Plan, PlannedTest
from pgregress.model.progress import Progress
from pgregress.model.report import Report
from pgregress.runs.folder import SERVER_LOG
from pgregress.server.base import Database, Endpoint, Paths
from pgregress.suite.expected import ExpectedFiles

_FEW = 4  # workers; up to so many, each imports for itself what it turns out to need


class Sitting:
    def __init__(
        self,
        plan: Plan,
        options: RunOptions,
        progress: Progress,
        endpoint: Endpoint,
        folder: Path,
        report: Report,
        expected: ExpectedFiles | None = None,
    ) -> None:
        self._plan = plan
        self._options = options
        self._progress = progress
        self._endpoint = endpoint
        self._folder = folder
        self._report = report
        self._runner = Runner(endpoint, progress, 1 if options.serial else options.jobs)
        self._expected = expected or ExpectedFiles.of_suite(plan.suite_dir)
        self._examiner: Examiner | None = None  # there is one once the endpoint has answered
        self._examined: dict[int, Examined] = {}  # by the test's id()
        self._display = ExitStack()

    def run(self, start: CachedStart) -> bytes:
        """Fills in the report, and returns the text of regression.diffs.

        Once tests have begun, whatever stops them is a problem in the report, so that those that
        finished are not lost.
        """
        plan, endpoint = self._plan, self._endpoint
        dlpath = self._options.dlpath
        try:
            with (
                self._display,
                endpoint.paths(plan.suite_dir, self._folder, dlpath, self._scripts()) as paths,
            ):
                make_results_folders(plan, self._scripts)
                if plan.groups:
                    self._in_fresh_database(plan.groups, paths, start)
                for test in plan.standalone:
                    if not self._runner.stopped:
                        self._in_fresh_database([(test,)], paths, CachedStart())
        except (Exception, KeyboardInterrupt) as error:
            if not self._examiner:
                raise
            self._report.problems += problems_of(error)
        return self._gather()

    # `compat` has its own ways of doing these three.

    def client(self, database: Database, paths: Paths) -> Client:
        return client_for(self._endpoint, database, paths, self._plan, self._options)

    def examiner(self, database: Database) -> Examiner:
        return Examiner(
            self._plan,
            self._folder,
            self._expected,
            database.major,
            database.platform,
            self._endpoint.log,
        )

    def judged(self, test: PlannedTest, examined: Examined) -> None:
        self._progress.test_judged(examined.file)

    def _scripts(self) -> Iterator[bytes]:
        return (test.sql_file.read_bytes() for test in self._plan.tests())

    def _in_fresh_database(self, groups: Groups, paths: Paths, start: CachedStart) -> None:
        with self._endpoint.database(start.key, self._scripts()) as database:
            client = self.client(database, paths)
            self._begin(database, client)
            if database.restored:
                client = replace(client, recorded=pickle.loads(database.restored))
            elif start.key:
                self._examine(groups[: start.groups], client)
                self._save_snapshot(start.key, groups[: start.groups])
                groups = groups[start.groups :]
            self._examine(groups, client)

    def _begin(self, database: Database, client: Client) -> None:
        if not self._examiner:
            self._report.endpoint = client.info
            self._progress.run_started(self._plan, self._report)
            self._display.callback(self._progress.run_ended)
        self._examiner = self.examiner(database)

    def _examine(self, groups: Groups, client: Client) -> None:
        assert self._examiner
        if any(len(group) > _FEW for group in groups):
            _import_for_workers()
        for test, examined in self._runner.run(
            groups, client, self._examiner, self._examiner.reload
        ):
            self._examined[id(test)] = examined
            if test.name in client.recorded:
                examined.file.seconds = 0
                examined.file.notes.append("restored from the cache")
            self._check_budget(test, examined)
            self.judged(test, examined)

    def _check_budget(self, test: PlannedTest, examined: Examined) -> None:
        file = examined.file
        if self._report.command == "gate" and test.budget and file.seconds > test.budget:
            file.failures.append(
                f"it took {file.seconds:.2f} s, over its budget of {test.budget:g} s"
            )
            file.passed = False

    def _save_snapshot(self, key: str, groups: Groups) -> None:
        results = [self._examined.get(id(test)) for group in groups for test in group]
        finished = {
            each.file.name: each.transcript for each in results if each and each.file.finished
        }
        if len(finished) == len(results):
            self._endpoint.save_snapshot(key, pickle.dumps(finished))

    def _gather(self) -> bytes:
        assert self._examiner
        report, log = self._report, self._endpoint.log
        results = []
        for test in self._plan.tests():
            with suppress(OSError):  # a file that cannot be read has left a problem already
                results.append(self._examined.get(id(test)) or self._examiner.never_ran(test))
        required = {name for test in self._plan.tests() for name in test.requires}
        for each in results:
            each.file.prerequisite = each.file.name in required
            report.files.append(each.file)
            report.problems += each.problems
        report.problems += self._runner.problems
        if len(self._examined) < len(results) and not report.problems:
            report.problems.append(Problem("some tests did not run"))
        report.warnings += self._endpoint.warnings
        report.problems += weigh_server_log(results, log)
        with suppress(OSError):  # on a full disk, saving the report fails too, and says so
            log.save(self._folder / SERVER_LOG)
        return b"".join(each.patch for each in results)


def _import_for_workers() -> None:
    """What is otherwise loaded on use costs less once, before the fork, than in many workers."""
    for name in ("psql.commands.catalog", "kinds.script.differences"):
        import_module(f"pgregress.{name}")


def make_results_folders(plan: Plan, scripts: Callable[[], Iterable[bytes]]) -> None:
    """Only those that a script names: the folder is the user's."""
    workdir = plan.workdir or plan.suite_dir
    for folder in {workdir / "results", plan.suite_dir / "results"}:
        path = os.fsencode(Path(os.path.relpath(folder, workdir)).as_posix()) + b"/"
        named = re.compile(rb"(?<![\w/.])(?:\./)?" + re.escape(path))
        with suppress(OSError):  # the test itself will say what is wrong
            if any(path in script and named.search(script) for script in scripts()):
                folder.mkdir()
