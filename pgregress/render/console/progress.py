"""This module prints a line for each judged file and, on a terminal, a status line below."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from pgregress.model.plan import Plan, PlannedTest
from pgregress.model.progress import Progress
from pgregress.model.report import NEWLY_PASSING, FileReport, MigrationsInfo, Report, Status
from pgregress.render import words
from pgregress.render.console.summary import origin
from pgregress.render.escape import one_line
from pgregress.render.style import cells, echo, is_terminal, pad, paint, plural

if TYPE_CHECKING:
    from pgregress.render.console.live import StatusLine

_PATIENCE = 0.5  # Nothing is said about a wait until it has lasted this many seconds.
_FRAME = 0.1
_WIDEST_NAME = 48


def progress_display() -> Progress:
    return LiveProgress() if is_terminal(sys.stdout) else PlainProgress()


class PlainProgress(Progress):
    def __init__(self) -> None:
        self._name_width = 0

    @contextmanager
    def waiting(self, what: str) -> Iterator[None]:
        over = threading.Event()

        def watch() -> None:
            if not over.wait(_PATIENCE):
                self._show_waiting(one_line(what), over)

        # This is the only thread, and it must end with the block: workers are forked afterwards.
        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            over.set()
            watcher.join()

    def announce(self, what: str) -> None:
        self._print(f"\n{paint(what, 'bold')}")

    def run_started(self, plan: Plan, report: Report) -> None:
        widest = max((cells(one_line(test.label)) for test in plan.tests()), default=0)
        self._name_width = min(widest, _WIDEST_NAME)
        self._print(origin(report) + "\n")

    def migrated(self, migrations: MigrationsInfo) -> None:
        if not migrations.error:
            self._print(paint(words.migrations_line(migrations), "dim"))

    def test_judged(self, file: FileReport) -> None:
        self._print(file_line(file, self._name_width))

    def _show_waiting(self, what: str, over: threading.Event) -> None:
        echo(f"{what}...", err=True)

    def _print(self, text: str) -> None:
        echo(text)


class LiveProgress(PlainProgress):
    """A LiveProgress loads its status line only once a run has lasted long enough to need one."""

    def __init__(self) -> None:
        super().__init__()
        self._line: StatusLine | None = None
        self._lock = threading.RLock()  # The thread of a `waiting` block draws too.
        self._running: dict[str, float] = {}  # Each running test has its start time.
        self._waits: list[str] = []
        self._total = self._done = self._failed = 0
        self._step: tuple[int, int] | None = None  # A wait has done this much, of this total.
        self._started = self._next_frame = time.monotonic()

    def run_started(self, plan: Plan, report: Report) -> None:
        super().run_started(plan, report)
        self._total, self._done, self._failed = sum(1 for _ in plan.tests()), 0, 0
        self._started = time.monotonic()
        self._next_frame = self._started + _PATIENCE

    def test_started(self, test: PlannedTest) -> None:
        with self._lock:
            self._running[test.name] = time.monotonic()

    def test_judged(self, file: FileReport) -> None:
        with self._lock:
            self._running.pop(file.name, None)
            self._done += 1
            self._failed += not file.passed
            super().test_judged(file)
            self.tick()

    def advanced(self, done: int, total: int) -> None:
        self._step = done, total

    def tick(self) -> None:
        if self._total and time.monotonic() >= self._next_frame:
            self._draw()

    def run_ended(self) -> None:
        with self._lock:
            self._total = 0
            self._running.clear()
            self._erase()

    def _show_waiting(self, what: str, over: threading.Event) -> None:
        self._waits.append(what)
        self._draw()
        while not over.wait(_FRAME):
            self._draw()
        with self._lock:
            self._waits.remove(what)
            self._step = None
            self._erase()

    def _print(self, text: str) -> None:
        with self._lock:
            self._erase()
            echo(text)
            if self._line and self._total:
                self._line.restore()

    def _erase(self) -> None:
        if self._line:
            self._line.erase()

    def _draw(self) -> None:
        from pgregress.render.console.live import StatusLine  # rich is slow to import.

        with self._lock:
            now = time.monotonic()
            self._next_frame = now + _FRAME
            self._line = self._line or StatusLine()
            doing = self._waits[-1:] or [
                name if now - since < 2 else f"{name} ({now - since:.0f} s)"
                for name, since in self._running.items()
            ]
            counts = self._done, self._total, self._failed
            if self._waits and self._step:
                counts = *self._step, 0
            self._line.draw(one_line(", ".join(doing)), now - self._started, *counts)


def file_line(file: FileReport, name_width: int) -> str:
    word, style = _state(file)
    details = [words.how_it_went(file)]
    if file.slices and file.status is Status.DIFFERS:
        passed = sum(each.passed for each in file.slices)
        details.append(f"{passed}/{plural(len(file.slices), 'slice')}")
    if NEWLY_PASSING in file.counts:
        details.append(f"{file.counts[NEWLY_PASSING]:,} {NEWLY_PASSING}")
    if file.skipped_itself:
        details.append("skipped itself")
    judged = (file.expected_file or "").rpartition("/")[2]
    if judged and not (file.expectation_is_inline or f"/{file.name}.out".endswith(f"/{judged}")):
        details.append(f"against {judged}")
    if not file.selected:
        details.append("prerequisite, restored from the cache" if file.cached else "prerequisite")
    took = "" if file.status is Status.NOT_RUN else words.duration(file.seconds)
    name = pad(one_line(words.label(file)), name_width)
    rest = paint(f"{took:>7}  {', '.join(details)}", "dim")
    return f"{pad(paint(word, style), 7)}  {name}  {rest}"


def _state(file: FileReport) -> tuple[str, str]:
    if not file.was_judged:
        return file.status, "yellow" if file.passed else "bold red"
    if not file.passed:
        return "FAIL", "bold red"
    if file.status is Status.MATCH or file.gates:
        return "ok", "green"
    return "differs", "yellow" if file.selected else "dim"
