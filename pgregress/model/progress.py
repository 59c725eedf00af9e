"""A running command tells its front what is going on through a Progress."""

from collections.abc import Iterator
from contextlib import contextmanager

from pgregress.model.plan import Plan, PlannedTest
from pgregress.model.report import FileReport, MigrationsInfo, Report


class Progress:
    """This one shows nothing. Fronts override it, and all calls come from the main process."""

    @contextmanager
    def waiting(self, what: str) -> Iterator[None]:
        """Surround a slow step, such as "Installing PostgreSQL 18.3", with a notice."""
        yield

    def advanced(self, done: int, total: int) -> None:
        """Say how far the slow step has come."""

    def announce(self, what: str) -> None:
        """Say what the next run is for, in a command that makes several."""

    def run_started(self, plan: Plan, report: Report) -> None:
        """Begin a run. `report` has its suite and endpoint, and no files yet."""

    def migrated(self, migrations: MigrationsInfo) -> None:
        """Say that the migrations have been loaded, or restored, or that one has failed."""

    def test_started(self, test: PlannedTest) -> None:
        pass

    def test_judged(self, file: FileReport) -> None:
        """Show a result. Its causes are not traced yet, as they can lie in other files."""

    def tick(self) -> None:
        """Move the display. This is called several times a second, so no thread is needed."""

    def run_ended(self) -> None:
        """End a run. This follows every `run_started`, however the run ends."""
