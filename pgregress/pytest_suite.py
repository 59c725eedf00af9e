"""This module presents a suite as pytest items.

Tests share a database, so they cannot run in pytest's order, or wherever pytest-xdist puts them.
The first item sets off one ordinary run of all that were selected, and each reports its part.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest
from msgspec.structs import replace

from pgregress.engine.executor import execute_or_record, raise_if_interrupted
from pgregress.host.files import exclusively, write_atomically
from pgregress.model.errors import HarnessError, harness_error, raise_problems
from pgregress.model.options import Options, Selection
from pgregress.model.plan import Mode, Plan, PlannedTest
from pgregress.model.progress import Progress
from pgregress.model.report import Report
from pgregress.render.ci_formats import Case, cases
from pgregress.render.escape import for_terminal
from pgregress.render.failures import Failure, plain_text
from pgregress.runs.folder import load_report
from pgregress.server.factory import check_flags
from pgregress.suite.loader import open_suite
from pgregress.suite.planning import plan_for, planned
from pgregress.suite.schedule import with_prerequisites

_SHARED_FOLDER = "pgregress_shared_folder"


class SuitePlugin:
    """A SuitePlugin collects and runs one suite. It is registered only if one is configured."""

    def __init__(
        self,
        config: pytest.Config,
        selection: Selection,
        options: Options,
        shards: int,
        by_flag: bool,
    ) -> None:
        check_flags(options)
        if selection.shard or (options.out and shards > 1):
            cause = "--shard, and --out for several shards, are not for pytest"
            raise harness_error(cause, "use --pgregress-shards alone")
        self._config = config
        self._selection = selection
        self._options = options
        self._by_flag = by_flag
        self._suite = open_suite(selection, Progress())
        plan = plan_for(self._suite, selection)
        self._warnings = plan.warnings
        running = [test for test in plan.tests() if test.selected and test.occurrence == 1]
        self._shard_of = {test.name: at % shards for at, test in enumerate(running)}
        self._tests: dict[Path, list[PlannedTest]] = {}  # A campaign's commands share its file.
        for test in (*running, *self._left_out()):
            self._tests.setdefault(test.source, []).append(test)
        self._outcomes: dict[int, dict[str, Case] | str] = {}  # By shard. An invalid run has text.

    def _left_out(self) -> Iterator[PlannedTest]:
        selection = self._selection
        if not (selection.tests or selection.waves or selection.modes):
            entries = self._suite.campaign.entries.values()
            yield from (planned(self._suite, each) for each in entries if not each.runs_by_default)

    def pytest_report_header(self) -> str:
        source = self._suite.campaign.file or self._suite.directory
        return for_terminal("\n".join(f"pgregress: {each}" for each in (source, *self._warnings)))

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[_SHARED_FOLDER] = self._shared_folder.name

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> "SqlFile | None":
        named = parent.session.isinitpath(file_path) and self._tests.get(file_path.resolve())
        return self._collector(named, parent) if named else None

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, session: pytest.Session, items: list[pytest.Item]
    ) -> Any:
        """Add the files here, as a suite has an order and may lie where pytest does not look."""
        named = {item.path for item in items if isinstance(item, SqlItem)}
        for tests in self._asked_for():
            if tests[0].source not in named:
                items += session.genitems(self._collector(tests, session))
        return (yield)

    def _asked_for(self) -> list[list[PlannedTest]]:
        """Return the tests that pytest's arguments cover, or all if only a flag asks for them."""
        config = self._config
        start = config.invocation_params.dir
        paths = {(start / word.partition("::")[0]).resolve() for word in config.args}
        within = [its for file, its in self._tests.items() if not paths.isdisjoint(file.parents)]
        whole = (
            config.args_source is pytest.Config.ArgsSource.TESTPATHS
            or any(map(self._suite.location.root.is_relative_to, paths))
            or (self._by_flag and not within and paths.isdisjoint(self._tests))
        )
        return list(self._tests.values()) if whole else within

    def _collector(self, tests: list[PlannedTest], parent: pytest.Collector) -> "SqlFile":
        path, root = tests[0].source, self._config.rootpath
        # A built-in test, or one that make generates, lies outside the project.
        start = next(filter(path.is_relative_to, (root, self._suite.directory)), None)
        nodeid = path.relative_to(start) if start else Path(tests[0].name)
        file = SqlFile.from_parent(parent, path=path, nodeid=nodeid.as_posix())
        file.plugin, file.tests = self, tests
        file.add_marker("pgregress")
        return file

    def mark(self, item: "SqlItem", test: PlannedTest) -> "SqlItem":
        item.test = test
        item.extra_keyword_matches.update(test.tags)
        if test.name not in self._shard_of:
            reason = self._suite.campaign.entry(test.name).reason
            item.add_marker(pytest.mark.skip(reason=f"{test.mode}: {reason}".removesuffix(": ")))
        elif self._config.pluginmanager.has_plugin("xdist"):
            item.add_marker(pytest.mark.xdist_group(f"pgregress{self._shard_of[test.name] + 1}"))
        return item

    def outcome(self, test: PlannedTest, session: pytest.Session) -> dict[str, Case] | str:
        shard = self._shard_of[test.name]
        if shard not in self._outcomes:
            selected = {item.test.name for item in session.items if isinstance(item, SqlItem)}
            names = tuple(n for n, its in self._shard_of.items() if its == shard and n in selected)
            try:
                self._outcomes[shard] = self._run(shard, names)
            except (HarnessError, OSError) as error:
                self._outcomes[shard] = for_terminal(str(error))
        return self._outcomes[shard]

    def _run(self, shard: int, names: tuple[str, ...]) -> dict[str, Case]:
        selection = replace(self._selection, tests=names, waves=(), modes=())
        plan = plan_for(self._suite, selection)
        report = _run_once(plan, self._options, self._shared_folder / str(shard))
        raise_problems(report.problems)
        found: dict[str, Case] = {}
        for case in cases(report):  # A test that ran more than once fails if any of its runs did.
            if case.name not in found or (case.failure and not found[case.name].failure):
                found[case.name] = case
        # A prerequisite that was not selected has no item to fail, so its dependants do.
        requires = {test.name: test.requires for test in plan.tests()}
        failed = [case for case in found.values() if case.failure and not case.file.selected]
        for name, case in found.items() if failed else ():
            needed = with_prerequisites([case.file.name], requires)
            cause = next((each.failure for each in failed if each.file.name in needed), None)
            found[name] = replace(case, failure=case.failure or cause)
        return found

    @cached_property
    def _shared_folder(self) -> Path:
        """Return a temporary folder that all the xdist workers on one machine share."""
        name = getattr(self._config, "workerinput", {}).get(_SHARED_FOLDER)
        if not name:
            place = Path(tempfile.mkdtemp(prefix="pgregress-pytest-"))
            self._config.add_cleanup(lambda: shutil.rmtree(place, ignore_errors=True))
            return place
        place = Path(tempfile.gettempdir(), name)
        place.mkdir(0o700, exist_ok=True)
        return place


def _run_once(plan: Plan, options: Options, note: Path) -> Report:
    """Run the plan in the first worker to get here, which names the run's folder in `note`.

    Plans whose notes share a folder take turns on a DSN, as they need the same database.
    """
    turn = note.with_name("endpoint") if options.dsn else note
    if not note.exists():
        with exclusively(turn.with_suffix(".lock")):
            if not note.exists():
                run = execute_or_record(plan, options, Progress())
                raise_if_interrupted(run.report)
                write_atomically(note, bytes(run.folder), durable=False)
                return run.report
    return load_report(Path(os.fsdecode(note.read_bytes())))


class SqlFile(pytest.File):
    plugin: SuitePlugin
    tests: list[PlannedTest]

    def collect(self) -> Iterator["SqlItem"]:
        return (self.plugin.mark(item, test) for test in self.tests for item in self._items(test))

    def _items(self, test: PlannedTest) -> Iterator["SqlItem"]:
        whole = SqlItem.from_parent(self, name=test.name)
        if test.mode is not Mode.STRICT and not test.gates:
            whole.add_marker(pytest.mark.xfail(reason=str(test.mode), raises=Excused, strict=False))
        yield whole
        for each in test.slices:
            name = f"{test.name}[{each.id}]"
            # Left to itself, pytest makes an id for such a name that --last-failed cannot find.
            item = SqlItem.from_parent(self, name=name, nodeid=f"{self.nodeid}::{name}")
            item.line = each.lines.ranges[0][0]
            yield item


class Differs(AssertionError):
    """This reports a failed test. Its text is shown in place of a traceback."""


class Excused(Differs):
    """This reports a difference in a file that does not gate."""


class SqlItem(pytest.Item):
    parent: SqlFile
    test: PlannedTest
    line = 1
    _case: Case

    def setup(self) -> None:
        """Run the suite here, so that a harness problem is an error, which no xfail excuses."""
        outcome = self.parent.plugin.outcome(self.test, self.session)
        if isinstance(outcome, str):
            pytest.fail(f"pgregress: {outcome}", pytrace=False)
        self._case = outcome[self.name]

    def runtest(self) -> None:
        case = self._case
        if case.failure:
            raise Differs(f"{case.failure.headline}\n{plain_text(case.failure)}")
        if case.excused:
            details = plain_text(Failure(case.file, case.file.differences))
            raise Excused(f"{case.excused}\n{details}")

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, Differs):
            return str(excinfo.value)
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.line - 1, self.name
