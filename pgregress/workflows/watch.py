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
from pgregress.host.exceptions import problems_of
from pgregress.model.errors import INTERRUPTED, HarnessError, Problem
from pgregress.model.options import Options, Selection
from pgregress.model.plan import Plan
from pgregress.model.progress import Progress
from pgregress.model.report import Report
from pgregress.model.transcript import Footprint, Stamp, stamp
from pgregress.server.base import Server
from pgregress.server.factory import open_server
from pgregress.suite.expected import ExpectedFiles
from pgregress.suite.lock import lock_file
from pgregress.suite.planning import plan_run

_PAUSE = 0.15  # seconds between looks; polling works on every file system, and needs no library
_NOT_WATCHED = re.compile(r"^[.#]|~$|\.sw.$|^(?:results|node_modules|__pycache__)$")


class Watcher(Protocol):
    def waiting(self) -> None: ...

    def changed(self, paths: list[Path]) -> None: ...

    def failed(self, problems: tuple[Problem, ...]) -> None: ...


def watch(
    selection: Selection,
    first: Plan,
    options: Options,
    progress: Progress,
    run: Callable[[Plan, Server], Run],
    watcher: Watcher,
) -> int:
    """Runs `first`, then whatever of `selection` changes, until Ctrl-C. Returns the last code."""
    with ExitStack() as stack:
        server = _ServerInUse(stack, options, progress)
        files = _Files(selection, first)
        report = files.learn_from(run(first, server.for_plan(first)))
        code, problems = report.exit_code, tuple(report.problems)
        with suppress(KeyboardInterrupt):
            while INTERRUPTED not in problems:
                watcher.waiting()
                try:
                    plan = _next_plan(selection, files, progress, watcher)
                    if code == 2:  # the server may be past recovery
                        server.close()
                    report = files.learn_from(run(plan, server.for_plan(plan)))
                    code, problems = report.exit_code, tuple(report.problems)
                except (HarnessError, OSError) as error:
                    code, problems = 2, problems_of(error)
                    watcher.failed(problems)
    return code


def _next_plan(selection: Selection, files: "_Files", progress: Progress, watcher: Watcher) -> Plan:
    while True:
        changed = files.next_changes()
        files.plan = plan_run(selection, progress)
        files.unanswered.clear()
        if names := files.affected_by(set(changed)):
            watcher.changed(changed)
            narrowed = replace(selection, tests=names, waves=(), modes=(), shard=None)
            return plan_run(narrowed, progress)


class _ServerInUse:
    """One endpoint, for as long as the campaign asks for the same."""

    def __init__(self, stack: ExitStack, flags: Options, progress: Progress) -> None:
        self._stack = stack
        self._flags = flags
        self._progress = progress
        self._open: tuple[Options, Server] | None = None

    def for_plan(self, plan: Plan) -> Server:
        if not self._open or self._open[0] != plan.options:
            self.close()
            opening = open_server(self._flags, self._progress, plan.options)
            self._open = plan.options, self._stack.enter_context(opening)
        return self._open[1]

    def close(self) -> None:
        self._open = None
        self._stack.close()


class _Files:
    """These are the files that a selection rests on, as they were last seen."""

    def __init__(self, selection: Selection, plan: Plan) -> None:
        self._selection = selection
        self.plan = plan
        self.unanswered: set[Path] = set()  # Changes that no run has followed yet.
        self._footprints: dict[str, Footprint] = {}
        self._seen = self._stamps()

    @property
    def _settings(self) -> list[Path]:
        """Return the files that concern every test."""
        campaign = self.plan.campaign_file
        files = [self.plan.suite_dir / "resultmap", *self._selection.schedules]
        return files + ([campaign, lock_file(campaign)] if campaign else [])

    def learn_from(self, run: Run) -> Report:
        """Watch what the run's tests read. What they wrote must not set them off again."""
        self._footprints |= {each.test.name: each.footprint for each in run.outcomes}
        footprints = [each.footprint for each in run.outcomes]
        written = {path for each in footprints for path in each.written}
        # An edit to these during the run counts, so they keep the stamps that they had then.
        read = {path: was for each in footprints for path, was in each.files.items()}
        edited = {*self._settings, *self._files_in("sql"), *self._files_in("expected")}
        if any(each.untracked for each in footprints):  # Nobody knows what such a test wrote.
            read = {}
        earlier = {path: self._seen.get(path, ()) for path in edited} | read
        self._seen = {
            path: now if path in written else earlier.get(path, now)
            for path, now in self._stamps().items()
        }
        return run.report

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

    def affected_by(self, changed: set[Path]) -> tuple[str, ...]:
        """Return the selected tests that these changes concern, directly or by a prerequisite."""
        tests, expected = list(self.plan.tests()), ExpectedFiles.of_suite(self.plan.suite_dir)
        own = {test.source for test in tests} | set(self._files_in("expected"))
        touched: set[str] = set()
        for test in tests:  # Prerequisites come first.
            used = self._footprints.get(test.name, Footprint())
            stem = re.escape(str(self.plan.suite_dir / "expected" / test.name))
            if (
                changed.intersection([*self._settings, test.source, *used.files])
                or changed.intersection(expected.every(test.name))
                or any(re.fullmatch(rf"{stem}(_[0-9]|\.pg[0-9]+)?\.out", str(p)) for p in changed)
                or (used.untracked and changed - own)
                or touched.intersection(test.requires)
            ):
                touched.add(test.name)
        return tuple({test.name: None for test in tests if test.selected and test.name in touched})

    def _stamps(self) -> dict[Path, Stamp]:
        footprints = self._footprints.values()
        paths = {*self._settings, *(path for each in footprints for path in each.files)}
        paths.update(self._files_in("sql"), self._files_in("expected"))
        if any(each.untracked for each in footprints):  # It may have read anything.
            paths.update(
                self._files_in(self.plan.suite_dir), self._files_in(self.plan.workdir or "")
            )
        return {path: now for path in paths if (now := stamp(path))}

    def _files_in(self, folder: Path | str) -> Iterator[Path]:
        for parent, folders, names in os.walk(self.plan.suite_dir / folder):
            folders[:] = (name for name in folders if not _NOT_WATCHED.search(name))
            yield from (Path(parent, name) for name in names if not _NOT_WATCHED.search(name))
