"""This module decides what to run again on an engine that has lost its data in a restart."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct, field
from msgspec.structs import replace

from pgregress.engine.job import Job, Trail
from pgregress.model.errors import Problem
from pgregress.model.plan import PlannedTest, Skip
from pgregress.suite.schedule import with_prerequisites

_MOST_CRASHES = 3  # A fixture is given up once it has taken the engine down in this many replays.


class Fixtures(Struct):
    """Fixtures remembers what each test did on a lease, and which could not do it again."""

    # These were restored in part, each with the first line that no longer works.
    flawed: dict[str, Problem] = {}
    lost: set[str] = set()  # These could not be restored at all.
    _ran: dict[object, tuple[Job, Trail]] = {}
    _crashes: Counter[object] = field(default_factory=Counter)

    def note(self, job: Job, trail: Trail) -> None:
        """Note what a test has done, by its end or by the time that it lost its connection."""
        self._ran[job.test.key] = job, trail

    def to_replay(self, unfinished: Iterable[Job], required: set[str]) -> list[Job]:
        """Return the fixtures that are still needed, without the statements that were fatal."""
        needed = self._behind(job.test for job in unfinished)
        jobs = []
        for job, trail in self._ran.values():
            test = job.test
            is_set_up = not test.selected or (not job.policy.judges and test.name in required)
            has_begun = not trail.unreached.holds(1, 1)
            if (test.name in needed or is_set_up) and has_begun and test.name not in self.lost:
                left_out = Skip(trail.fatal | trail.unreached, "it took the engine down")
                test = replace(test, requires=(), skips=(*test.skips, left_out))
                jobs.append(replace(job, test=test, policy=replace(job.policy, judges=False)))
        return jobs

    def check(self, replay: "Fixtures", was_wiped: bool) -> None:
        """Compare a replay with what its tests did at first, and learn from its crashes."""
        for key, (job, again) in replay._ran.items():
            first, trail = self._ran[key]
            name = job.test.name
            self._ran[key] = first, trail._replace(fatal=trail.fatal | again.fatal)
            if was_wiped and key == next(reversed(replay._ran)):
                self._crashes[key] += 1
                self.lost |= {name} if self._crashes[key] >= _MOST_CRASHES else set()
            lines = {start for start, _ in again.fatal.ranges} | (again.failed - trail.failed)
            # An engine that keeps its data refuses to create it twice, and nothing is amiss.
            if name in self.lost or (lines and not again.found_its_objects):
                cause = (
                    f"{name} could not be restored after a restart, as this failed when run again"
                )
                fix = "the tests that require it may differ for that reason"
                self.flawed.setdefault(
                    name, Problem(cause, fix, str(job.test.source), min(lines, default=0))
                )

    def notes_for(self, job: Job) -> list[str]:
        """Return a note for each flawed fixture that the job's test rests on."""
        needed = self._behind([job.test]) if self.flawed else ()
        return [
            f"its prerequisite {name} was not wholly restored after a restart: see line {why.line}"
            for name, why in self.flawed.items()
            if name in needed
        ]

    def lost_for(self, job: Job) -> str | None:
        """Return a fixture that the job's test rests on, and that could not be restored at all."""
        return min(self.lost & self._behind([job.test]), default=None) if self.lost else None

    def _behind(self, tests: Iterable[PlannedTest]) -> set[str]:
        requires = {job.test.name: job.test.requires for job, _ in self._ran.values()}
        return with_prerequisites((name for test in tests for name in test.requires), requires)
