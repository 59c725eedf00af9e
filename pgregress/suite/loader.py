"""This module loads a suite from the disk: its campaign, lock, schedule and tests."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pgregress.kinds.base import SuiteFolder
from pgregress.kinds.registry import KINDS, has_test_folder
from pgregress.model.errors import HarnessError, harness_error, raise_problems
from pgregress.model.options import Selection
from pgregress.model.plan import PlannedTest
from pgregress.model.progress import Progress
from pgregress.suite.campaign import Campaign, Entry
from pgregress.suite.expected import ExpectedFiles
from pgregress.suite.locate import Location, locate
from pgregress.suite.lock import Lock, lock_file, read_lock
from pgregress.suite.makefile import read_makefile
from pgregress.suite.schedule import ParallelGroup, read_schedules
from pgregress.suite.sources import TestSource
from pgregress.suite.upstream import checkout_dir
from pgregress.suite.user_input import read_text, script_file


@dataclass(frozen=True)
class Suite:
    location: Location
    campaign: Campaign
    lock: Lock
    directory: Path
    scheduled: list[ParallelGroup]  # Empty if there is no schedule.

    @cached_property
    def expected(self) -> ExpectedFiles:
        return ExpectedFiles.of_suite(self.directory)

    @property
    def workdir(self) -> Path:
        named = self.campaign.workdir
        return (self.location.base / named).resolve() if named else self.directory

    @cached_property
    def present(self) -> dict[str, PlannedTest]:
        return find_tests(self.directory, self.workdir, self.expected, self.location.flat_kind)

    @cached_property
    def scheduled_names(self) -> list[str]:
        return [name for group in self.scheduled for name in group.names]

    def test(self, name: str) -> PlannedTest:
        """Return a test's name, kind and file. One that was not found is taken for a script."""
        return self.present.get(name) or PlannedTest(name, script_file(self.directory, name))

    def admitted_cases(self, entry: Entry) -> frozenset[str]:
        return frozenset(self.lock.cases.get(entry.name, ()) if entry.runs_by_default else ())

    def has_something_to_gate(self, entry: Entry) -> bool:
        return entry.has_something_to_gate or bool(self.admitted_cases(entry))

    def source(self, name: str) -> TestSource:
        return TestSource(self.test(name), self.expected.every(name))


def find_tests(
    directory: Path,
    workdir: Path | None = None,
    expected: ExpectedFiles | None = None,
    flat_kind: str | None = None,
) -> dict[str, PlannedTest]:
    """Return the tests of every kind in a suite's folder, sorted by name."""
    listed = expected or ExpectedFiles.of_suite(directory)
    folder = SuiteFolder(
        directory, workdir or directory, lambda name: bool(listed.every(name)), bool(flat_kind)
    )
    found: dict[str, PlannedTest] = {}
    for kind in [KINDS[flat_kind]] if flat_kind else KINDS.values():
        for name, path in kind.find(folder).items():
            if name in found:
                cause = f'"{name}" is also the name of {found[name].source}'
                raise harness_error(cause, "rename one of the two", path)
            found[name] = PlannedTest(name, path, kind.name)
    return dict(sorted(found.items()))


def open_suite(selection: Selection, progress: Progress) -> Suite:
    """Load the selected suite, and fetch its upstream files if they are not there yet.

    Faults in the campaign are not raised: they are left in its `problems`.
    """
    location = locate(selection)
    if location.campaign_file is None:
        return _plain_suite(location, [selection.cwd / path for path in selection.schedules])
    campaign, lock = read_campaign(location.campaign_file)
    return suite_of_campaign(location, campaign, lock, progress)


def read_campaign(file: Path) -> tuple[Campaign, Lock]:
    from pgregress.suite.campaign_reader import parse_campaign  # A plain folder needs no YAML.

    return parse_campaign(read_text(file), file), read_lock(lock_file(file))


def suite_of_campaign(
    location: Location, campaign: Campaign, lock: Lock, progress: Progress
) -> Suite:
    """Return the suite of a campaign that has been parsed, whether or not it is on the disk yet."""
    directory = (location.base / campaign.suite).resolve()
    if upstream := campaign.upstream:
        directory = checkout_dir(location.root, upstream.tag)
        if not (upstream.tag and directory.is_dir()):
            raise_problems(campaign.problems)
            from pgregress.suite.fetch import fetch  # Only the first run needs it.

            fetch(location.root, upstream.tag, upstream.source, lock, progress)
    if not has_test_folder(directory):
        fix = 'set "suite" to the folder that holds sql/, starting from the project root'
        if campaign.upstream:
            fix = "run `pgregress setup`"
        line = campaign.key_lines.get("suite", 0)
        problem = campaign.problem(line, f"there is no folder {directory / 'sql'}", fix)
        raise HarnessError(*campaign.problems, problem)
    return Suite(location, campaign, lock, directory, _schedule(location, campaign, directory))


def _schedule(location: Location, campaign: Campaign, directory: Path) -> list[ParallelGroup]:
    if not campaign.schedule:
        return []
    places = (location.base / campaign.schedule, directory / campaign.schedule)
    file = next((place for place in places if place.is_file()), None)
    if file is None:
        cause = f'there is no schedule "{campaign.schedule}"'
        fix = "give its path from the project root or from the suite's folder"
        problem = campaign.problem(campaign.key_lines["schedule"], cause, fix)
        raise HarnessError(*campaign.problems, problem)
    return read_schedules([file])


def _plain_suite(location: Location, schedules: list[Path]) -> Suite:
    groups = read_schedules(schedules)
    if schedules and not groups:
        raise harness_error("the schedule names no test", 'add "test: NAME"', schedules[0])
    names = [name for group in groups for name in group.names]
    if not names:
        # An extension's tests count on the order that its Makefile gives them.
        makefile = read_makefile(location.base)
        names = makefile.tests if makefile else []
        if makefile and len(set(names)) < len(names):
            groups = [ParallelGroup((name,), str(makefile.file)) for name in names]
        names = [*names, *find_tests(location.base, flat_kind=location.flat_kind)]
    campaign = Campaign(entries={name: Entry(name) for name in names})
    return Suite(location, campaign, Lock(), location.base, groups)
