"""This module serves `run --watch`: it finds the tests whose files change, and keeps the server."""

import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from msgspec.structs import replace

from pgregress.engine.finish import Run
from pgregress.host.build import source_files
from pgregress.model.errors import HarnessError
from pgregress.model.options import Options, Selection
from pgregress.model.plan import Plan
from pgregress.model.progress import Progress
from pgregress.model.report import Report
from pgregress.model.transcript import Footprint, Stamp, stamp
from pgregress.server.base import Server
from pgregress.server.factory import open_server
from pgregress.suite.expected import ExpectedFiles
from pgregress.suite.lock import lock_file
from pgregress.suite.migrations import migration_files, migration_inputs
from pgregress.suite.planning import plan_run

_PAUSE = 0.15  # Seconds between looks. Polling works on every file system, and needs no library.
_NOT_WATCHED = re.compile(r"^[.#]|~$|\.sw.$|^(?:results|node_modules|__pycache__)$")

_SOURCE = re.compile(
    r"(?i)makefile[^/]*$|schedule$"
    r"|\.(?:[chly]|cc|hh|[ch](?:pp|xx)|inc|def|sql|in|control|conf|mk|sch|so|dylib)$"
).search


class ReusedServer:
    """A ReusedServer keeps a server open for as long as the campaign's options stay the same."""

    def __init__(self, stack: ExitStack, flags: Options, progress: Progress) -> None:
        self._stack, self._flags, self._progress = stack, flags, progress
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


class Watcher:
    """A Watcher knows the files that a selection depends on, and notices when they change."""

    def __init__(self, selection: Selection, plan: Plan, flags: Options) -> None:
        self._selection, self._plan, self._flags = selection, plan, flags
        self._migrations: set[Path] = set()  # They stay here after they are deleted.
        self._pending: set[Path] = set()  # Changes that no run has followed yet.
        self._footprints: dict[str, Footprint] = {}
        self._built_from: set[Path] = set()  # All the sources so far, as one may be deleted.
        self._seen = self._stamps()

    @property
    def _settings(self) -> list[Path]:
        """Return the files that concern every test."""
        campaign = self._plan.campaign_file
        files = [self._plan.suite_dir / "resultmap", *self._selection.schedules]
        options = self._flags.over(self._plan.options)
        with suppress(HarnessError):  # The next run will say that there is none.
            self._migrations.update(migration_files(options.migrations), migration_inputs(options))
        files += self._migrations
        return files + ([campaign, lock_file(campaign)] if campaign else [])

    def _sources(self) -> set[Path]:
        """Return the files from which make builds the extensions and takes the tests."""
        plan = self._plan
        folders = (self._selection.flags or Options()).over(plan.options).extension_dir
        folders += (plan.makefile.parent,) if plan.makefile else ()
        names = ((at, name) for at in set(folders) for name in source_files(at) if _SOURCE(name))
        files = {at.resolve() / name for at, name in names}
        return files - {test.source for test in plan.tests()}

    def concerns_server(self, changed: Iterable[Path]) -> bool:
        """Return whether the extensions have to be built and loaded again."""
        return not self._built_from.isdisjoint(changed)

    def learn_from(self, run: Run) -> Report:
        """Watch what the run's tests read. What they wrote must not set them off again."""
        self._footprints |= {each.test.name: each.footprint for each in run.outcomes}
        footprints = [each.footprint for each in run.outcomes]
        self._migrations.update(path for each in run.migrations_read for path in each.files)
        written = {path for each in footprints for path in each.written}
        # An edit to these during the run counts, so they keep the stamps that they had then.
        read = {path: was for each in footprints for path, was in each.files.items()}
        edited = {*self._settings, *self._files_in("sql"), *self._files_in("expected")}
        edited |= self._built_from
        if any(each.untracked for each in footprints):  # It may have written any file.
            read = {}
        earlier = {path: self._seen.get(path, ()) for path in edited} | read
        self._seen = {
            path: now if path in written else earlier.get(path, now)
            for path, now in self._stamps().items()
        }
        return run.report

    def wait(self, progress: Progress) -> tuple[list[Path], Selection]:
        """Wait until changes concern some tests. Return the changed files, and those tests."""
        while True:
            self._wait_for_changes()
            self._plan = plan_run(self._selection, progress)
            changed, self._pending = self._pending, set()
            if names := self._affected_by(changed):
                narrowed = replace(self._selection, tests=names, waves=(), modes=(), shard=None)
                return sorted(changed), narrowed

    def _wait_for_changes(self) -> None:
        """Wait for changes and then for quiet, as a save or a checkout takes several steps."""
        now = previous = self._seen
        took = 0.0
        while now == self._seen or now != previous:
            time.sleep(max(_PAUSE, 10 * took))  # A huge suite must not keep a core busy.
            began = time.process_time()
            previous, now = now, self._stamps()
            took = time.process_time() - began
        self._pending |= {path for path, _ in now.items() ^ self._seen.items()}
        self._seen = now

    def _affected_by(self, changed: set[Path]) -> tuple[str, ...]:
        """Return the selected tests that these changes concern, directly or by a prerequisite."""
        tests, expected = list(self._plan.tests()), ExpectedFiles.of_suite(self._plan.suite_dir)
        own = {test.source for test in tests} | set(self._files_in("expected"))
        touched: set[str] = set()
        concerns_all = self.concerns_server(changed - own) or changed.intersection(self._settings)
        for test in tests:  # Prerequisites come first.
            used = self._footprints.get(test.name, Footprint())
            stem = re.escape(str(self._plan.suite_dir / "expected" / test.name))
            if (
                concerns_all
                or changed.intersection([test.source, *used.files])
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
        self._built_from |= self._sources()
        paths.update(self._built_from, self._files_in("sql"), self._files_in("expected"))
        if any(each.untracked for each in footprints):  # It may have read anything.
            paths.update(self._files_in(""), self._files_in(self._plan.workdir or ""))
        return {path: now for path in paths if (now := stamp(path))}

    def _files_in(self, folder: Path | str) -> Iterator[Path]:
        for parent, folders, names in os.walk(self._plan.suite_dir / folder):
            folders[:] = (name for name in folders if not _NOT_WATCHED.search(name))
            yield from (Path(parent, name) for name in names if not _NOT_WATCHED.search(name))
