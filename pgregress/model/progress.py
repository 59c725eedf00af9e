"""How a running command tells its front what is going on."""

from collections.abc import Iterator
from contextlib import contextmanager

from pgregress.model.plan import Plan, PlannedTest
from pgregress.model.report import FileReport, Report


class Progress:
    """Ignores everything. Fronts override what they show; all calls come from the main process."""

    @contextmanager
    def waiting(self, what: str) -> Iterator[None]:
        """Wraps a slow step, such as "Installing PostgreSQL 18.3"."""
        yield

    def advanced(self, done: int, total: int) -> None:
        """How far the slow step has come, where it can tell."""

    def announce(self, what: str) -> None:
        """Says what the next run is for, in a command that makes several."""

    def run_started(self, plan: Plan, report: Report) -> None:
        """`report` has its suite and endpoint, and no files yet."""

    def group_started(self, group: tuple[PlannedTest, ...]) -> None:
        pass

    def test_started(self, test: PlannedTest) -> None:
        pass

    def test_judged(self, file: FileReport) -> None:
        """Causes are not traced yet: they can lie in other files."""

    def tick(self) -> None:
        """Comes several times a second during a run, so that a display needs no thread to move."""

    def run_ended(self) -> None:
        """Follows every `run_started`, however the run ends."""
