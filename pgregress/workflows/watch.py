"""`run --watch`: reruns the tests whose files change, on one server."""

import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from pgregress.engine.finish import Run
from pgregress.host.exceptions import INTERRUPTED
from pgregress.model.errors import HarnessError, Problem
from pgregress.model.options import EndpointSpec, RunOptions, Selection
from pgregress.model.plan import Plan
from pgregress.model.progress import Progress
from pgregress.server.base import Endpoint
from pgregress.server.factory import open_endpoint
from pgregress.suite.expected import ExpectedFiles
from pgregress.suite.lock import lock_file
from pgregress.suite.planning import plan_run

_PAUSE = 0.15  # seconds between looks; polling works on every file system, and needs no library
_SCRIPTS = (".sql", ".psql")
_EDITORS_OWN = re.compile(r"^[.#]|~$|\.sw.$")

Stamps = dict[Path, tuple[int, int, int]]


class Watcher(Protocol):
    def waiting(self) -> None: ...

    def changed(self, paths: list[Path]) -> None: ...

    def failed(self, problems: tuple[Problem, ...]) -> None: ...


def watch(
    selection: Selection,
    first: Plan,
    options: RunOptions,
    progress: Progress,
    run: Callable[[Plan, Endpoint], Run],
    watcher: Watcher,
) -> int:
    """Runs `first`, then whatever of `selection` changes, until Ctrl-C. Returns the last code."""
    with ExitStack() as stack:
        server = _Server(stack, options.endpoint, progress)
        files = _Files(selection, first)
        report = run(first, server.for_plan(first)).report
        code, problems = report.exit_code, tuple(report.problems)
        with suppress(KeyboardInterrupt):
            while INTERRUPTED not in problems:
                files.forget_what_tests_wrote()
                watcher.waiting()
                try:
                    plan = _next_plan(selection, files, progress, watcher)
                    if code == 2:  # the server may be past recovery
                        server.close()
                    report = run(plan, server.for_plan(plan)).report
                    code, problems = report.exit_code, tuple(report.problems)
                except (HarnessError, OSError) as error:
                    code, problems = 2, _problems(error)
                    watcher.failed(problems)
    return code


def _next_plan(selection: Selection, files: "_Files", progress: Progress, watcher: Watcher) -> Plan:
    while True:
        changed = files.next_changes()
        files.plan = plan_run(selection, progress)
        files.unanswered.clear()
        if names := _affected(files, set(changed)):
            watcher.changed(changed)
            narrowed = replace(selection, tests=names, waves=(), modes=(), shard=None)
            return plan_run(narrowed, progress)


def _problems(error: HarnessError | OSError) -> tuple[Problem, ...]:
    return error.problems if isinstance(error, HarnessError) else (Problem.of_os_error(error),)


class _Server:
    """One endpoint, for as long as the campaign asks for the same."""

    def __init__(self, stack: ExitStack, flags: EndpointSpec, progress: Progress) -> None:
        self._stack = stack
        self._flags = flags
        self._progress = progress
        self._open: tuple[EndpointSpec, Endpoint] | None = None

    def for_plan(self, plan: Plan) -> Endpoint:
        if not self._open or self._open[0] != plan.endpoint:
            self.close()
            opening = open_endpoint(self._flags, self._progress, plan.endpoint)
            self._open = plan.endpoint, self._stack.enter_context(opening)
        return self._open[1]

    def close(self) -> None:
        self._open = None
        self._stack.close()


class _Files:
    """The files that a selection rests on, as they were last seen."""

    def __init__(self, selection: Selection, plan: Plan) -> None:
        self._selection = selection
        self.plan = plan
        self.unanswered: set[Path] = set()  # changes that no run has followed yet
        self._seen = self._stamps()

    @property
    def settings(self) -> list[Path]:
        """Those that concern every test."""
        campaign = self.plan.campaign_file
        files = [self.plan.suite_dir / "resultmap", *self._selection.schedules]
        return files + ([campaign, lock_file(campaign)] if campaign else [])

    def next_changes(self) -> list[Path]:
        """Waits for some, and then until they stop: a save or a checkout takes several steps."""
        now = previous = self._seen
        took = 0.0
        while now == self._seen or now != previous:
            time.sleep(max(_PAUSE, 10 * took))  # a huge suite must not keep a core busy
            began = time.process_time()
            previous, now = now, self._stamps()
            took = time.process_time() - began
        self.unanswered |= {path for path, _ in now.items() ^ self._seen.items()}
        self._seen = now
        return sorted(self.unanswered)

    def forget_what_tests_wrote(self) -> None:
        """Or a test that writes into data/ would set itself off. Edits to scripts are kept."""
        data = self.plan.suite_dir / "data"
        kept = {path: stamp for path, stamp in self._seen.items() if data not in path.parents}
        self._seen = kept | _stamped(_files_in(data))

    def _stamps(self) -> Stamps:
        folders = (self.plan.suite_dir / name for name in ("sql", "expected", "data"))
        return _stamped([*self.settings, *(file for each in folders for file in _files_in(each))])


def _files_in(folder: Path) -> list[Path]:
    return [
        Path(parent, name)
        for parent, _, names in os.walk(folder)
        for name in names
        if not _EDITORS_OWN.search(name)
    ]


def _stamped(paths: list[Path]) -> Stamps:
    stamps = {}
    for path in paths:
        with suppress(OSError):
            status = path.stat()
            stamps[path] = status.st_mtime_ns, status.st_size, status.st_ino
    return stamps


def _affected(files: _Files, changed: set[Path]) -> tuple[str, ...]:
    tests = list(files.plan.tests())
    everything = changed.intersection(files.settings)
    touched = {test.name for test in tests} if everything else set(_touched(files.plan, changed))
    for test in tests:  # prerequisites come first
        if touched.intersection(test.requires):
            touched.add(test.name)
    return tuple(test.name for test in tests if test.selected and test.name in touched)


def _touched(plan: Plan, changed: set[Path]) -> Iterator[str]:
    """The tests whose own files are among `changed`, or that name one, as `\\i` and COPY do."""
    expected_dir = plan.suite_dir / "expected"
    expected = ExpectedFiles.of_suite(plan.suite_dir)
    removed = {path.name for path in changed if not path.exists()}
    scripts = _with_includers(plan, {path for path in changed if expected_dir not in path.parents})
    for test in plan.tests():
        own = re.escape(Path(test.name).name) + r"(_[0-9]|\.pg[0-9]+)?\.out"
        if (
            test.sql_file in scripts
            or changed.intersection(expected.every(test.name))
            or any(re.fullmatch(own, name) for name in removed)
        ):
            yield test.name


def _with_includers(plan: Plan, changed: set[Path]) -> set[Path]:
    scripts = [each for each in _files_in(plan.suite_dir / "sql") if each.suffix in _SCRIPTS]
    texts = {path: path.read_bytes() for path in scripts} if changed else {}
    found, fresh = set(changed), changed
    while fresh:
        names = b"|".join(re.escape(os.fsencode(path.name)) for path in fresh)
        # After a path's slash or a quote, or as a backslash command's argument; not in prose.
        mention = re.compile(rb"(?:[/']|\\\w+\s+)(?:%b)(?![\w.-])" % names).search
        fresh = {path for path, text in texts.items() if path not in found and mention(text)}
        found |= fresh
    return found
