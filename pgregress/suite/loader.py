"""This module loads a suite from the disk: its campaign, lock, schedule and tests."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from pgregress.host.make import MakeUnavailable, pgxs_makefile
from pgregress.kinds.base import SuiteFolder
from pgregress.kinds.registry import KINDS, has_test_folder
from pgregress.model.errors import HarnessError, Problem, harness_error, raise_problems
from pgregress.model.options import Options, Selection
from pgregress.model.plan import Mode, PlannedTest
from pgregress.model.progress import Progress
from pgregress.suite.built_in import BUILT_IN, plan_check
from pgregress.suite.campaign import Campaign, Entry, is_glob
from pgregress.suite.durations import Durations, durations_file, read_durations
from pgregress.suite.expected import ExpectedFiles
from pgregress.suite.locate import Location, locate
from pgregress.suite.lock import Lock, lock_file, read_lock
from pgregress.suite.schedule import ParallelGroup, read_schedules
from pgregress.suite.sources import TestSource
from pgregress.suite.user_input import read_text, script_file

if TYPE_CHECKING:
    from pgregress.suite.installcheck import Installcheck

_KINDS_OF_MAKE = ("script", "isolation")  # A Makefile alone says which files of these are tests.


class Suite(Struct, frozen=True, dict=True):
    location: Location
    campaign: Campaign
    lock: Lock
    directory: Path
    scheduled: list[ParallelGroup]  # Empty if there is no schedule.
    make: "Installcheck | None" = None  # Beside a PGXS Makefile, this stands for a schedule.
    flags: Options | None = None  # Those for which make was asked.
    warnings: tuple[Problem, ...] = ()

    @cached_property
    def expected(self) -> ExpectedFiles:
        folders = self.make.expected_dirs if self.make else ()
        folders = folders or (self.directory / "expected",)
        return ExpectedFiles.within(folders, self.directory / "resultmap")

    @property
    def options(self) -> Options:
        """Return the flags on top of the campaign's keys, whose paths are still relative."""
        return (self.flags or Options()).over(self.campaign.options)

    @property
    def workdir(self) -> Path:
        if self.location.kind:  # Other runners of such files run them where they are started.
            return self.location.root
        named = self.campaign.workdir
        folder = (self.location.base / named).resolve()
        if self.make and (not named or folder == self.make.makefile.parent):
            return self.make.workdir
        return folder if named else self.directory

    @cached_property
    def on_disk(self) -> dict[str, PlannedTest]:
        return find_tests(self.directory, self.workdir, self.expected, self.location.kind)

    @cached_property
    def present(self) -> dict[str, PlannedTest]:
        """Return the tests that run even if the campaign omits them."""
        found = dict(self.on_disk)
        if self.make:
            others = {name: test for name, test in found.items() if test.kind not in _KINDS_OF_MAKE}
            found = self.make.tests | others
        for entry in (each for each in self.campaign.entries.values() if each.kind):
            file = found.get(entry.name) or self.on_disk.get(entry.name)
            if test := _as_declared(self.campaign, entry, file):
                found[entry.name] = test
        return found

    @cached_property
    def durations(self) -> Durations:
        return read_durations(durations_file(self.campaign.file, self.location.base))

    @cached_property
    def scheduled_names(self) -> list[str]:
        return [name for group in self.scheduled for name in group.names]

    def test(self, name: str) -> PlannedTest:
        """Return a test's name, kind and file. One that was not found is taken for a script."""
        found = self.present.get(name) or self.on_disk.get(name)
        if not found and name in BUILT_IN:
            folders = [self.location.base / each for each in self.options.extension_dir]
            return plan_check(name, folders or ([self.make.makefile.parent] if self.make else []))
        return found or PlannedTest(name, script_file(self.directory, name))

    def unit(self, name: str) -> str:
        """Return what the test's counts are of: "statement", "permutation" and so on."""
        return KINDS[self.test(name).kind].unit

    def admitted_cases(self, entry: Entry) -> frozenset[str]:
        return frozenset(self.lock.cases.get(entry.name, ()) if entry.runs_by_default else ())

    def has_something_to_gate(self, entry: Entry) -> bool:
        return entry.has_something_to_gate or bool(self.admitted_cases(entry))

    def source(self, name: str) -> TestSource:
        return TestSource(self.test(name), self.expected.every(name))


def _as_declared(campaign: Campaign, entry: Entry, found: PlannedTest | None) -> PlannedTest | None:
    """Return the test with the kind or the command that its entry gives it."""
    if found and found.kind not in (entry.kind, KINDS[entry.kind].looks_like):
        cause = f'"{entry.name}" cannot be of the kind {entry.kind}: {found.source} has that name'
        raise HarnessError(campaign.problem(entry.line, cause, "rename one, or correct the entry"))
    if entry.command and campaign.file:
        return PlannedTest(
            entry.name, campaign.file, entry.kind, entry.command.encode(), entry.line
        )
    return found and replace(found, kind=entry.kind)


def find_tests(
    directory: Path,
    workdir: Path | None = None,
    expected: ExpectedFiles | None = None,
    only_kind: str | None = None,
) -> dict[str, PlannedTest]:
    """Return the tests of every kind in a suite's folder, sorted by name.

    With `only_kind`, the folder may be flat, and files that look like that kind's are taken for it.
    """
    listed = expected or ExpectedFiles.of_suite(directory)
    is_flat = bool(only_kind) and not has_test_folder(directory)
    folder = SuiteFolder(
        directory, workdir or directory, lambda name: bool(listed.every(name)), is_flat
    )
    found: dict[str, PlannedTest] = {}
    wanted = (only_kind, KINDS[only_kind].looks_like) if only_kind else KINDS
    for kind in (each for each in KINDS.values() if each.name in wanted):
        for name, path in kind.find(folder).items():
            if name in found:
                cause = f'"{name}" is also the name of {found[name].source}'
                raise harness_error(cause, "rename one of the two", path)
            found[name] = PlannedTest(name, path, only_kind or kind.name)
    return dict(sorted(found.items()))


def open_suite(selection: Selection, progress: Progress) -> Suite:
    """Load the selected suite, and fetch its upstream files if they are not there yet.

    Faults in the campaign are not raised: they are left in its `problems`.
    """
    location = locate(selection)
    schedules = [selection.cwd / path for path in selection.schedules]
    groups = read_schedules(schedules)
    if schedules and not groups:
        raise harness_error("the schedule names no test", 'add "test: NAME"', schedules[0])
    if location.campaign_file is None:
        plain = Suite(location, Campaign(), Lock(), location.base, [], flags=selection.flags)
        if not (schedules or location.kind):
            plain = _with_make(plain, progress)
        return _with_checks(plain if plain.make else _plain_suite(plain, groups))
    campaign, lock = read_campaign(location.campaign_file)
    suite = suite_of_campaign(location, campaign, lock, progress, selection.flags)
    return replace(suite, scheduled=groups) if groups else suite


def read_campaign(file: Path) -> tuple[Campaign, Lock]:
    from pgregress.suite.campaign_reader import parse_campaign  # A plain folder needs no YAML.

    return parse_campaign(read_text(file), file), read_lock(lock_file(file))


def suite_of_campaign(
    location: Location,
    campaign: Campaign,
    lock: Lock,
    progress: Progress,
    flags: Options | None = None,
) -> Suite:
    """Return the suite of a campaign that has been parsed, whether or not it is on the disk yet."""
    directory = (location.base / campaign.suite).resolve()
    if upstream := campaign.upstream:
        directory = upstream.directory(location.root)
        if not (upstream.tag and directory.is_dir()):
            raise_problems(campaign.problems)
            from pgregress.suite.fetch import fetch  # Only the first run needs it.

            fetch(location.root, upstream, lock, progress)
    suite = Suite(location, campaign, lock, directory, [], flags=flags)
    if not (upstream or campaign.schedule or location.built_in):
        suite = _with_make(suite, progress)
    if suite.make:
        return _with_checks(suite)
    has_commands = directory.is_dir() and any(each.command for each in campaign.entries.values())
    if not (has_test_folder(directory) or has_commands or suite.options.verify):
        fix = 'set "suite" to the folder that holds sql/, starting from the project root'
        if campaign.upstream:
            fix = "run `pgregress setup`"
        line = campaign.key_lines.get("suite", 0)
        problem = campaign.problem(line, f"there is no folder {directory / 'sql'}", fix)
        raise HarnessError(*campaign.problems, problem)
    suite = replace(suite, scheduled=_schedule(location, campaign, directory))
    return _with_checks(_with_globs(suite))


def _with_checks(suite: Suite) -> Suite:
    """Add the tests that `verify` asks for. No glob stands for them, so they gate by default."""
    if not (names := [name for name, check in BUILT_IN.items() if check in suite.options.verify]):
        return suite
    campaign, written = suite.campaign, {each.name: each for each in suite.campaign.written}
    if taken := next(filter(None, map(suite.on_disk.get, names)), None):
        raise harness_error("--verify adds a test of this name", "rename this one", taken.source)
    added = {name: written.get(name) or replace(campaign.defaults, name=name) for name in names}
    return replace(suite, campaign=replace(campaign, entries=campaign.entries | added))


def _with_globs(suite: Suite) -> Suite:
    if any(is_glob(each.name) for each in suite.campaign.written):
        return replace(suite, campaign=suite.campaign.with_globs_expanded(suite.present))
    return suite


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


def _plain_suite(bare: Suite, groups: list[ParallelGroup]) -> Suite:
    names = [name for group in groups for name in group.names] or bare.present
    return replace(bare, campaign=Campaign(entries={n: Entry(n) for n in names}), scheduled=groups)


def _with_make(suite: Suite, progress: Progress) -> Suite:
    """Return the suite with the tests of its PGXS Makefile, if it has one."""
    campaign, base = suite.campaign, suite.location.base
    folders = (suite.workdir, suite.directory, base.resolve())
    if not (makefile := next(filter(None, map(pgxs_makefile, folders)), None)):
        return suite
    from pgregress.suite.installcheck import ask_make  # No other suite needs it.

    raise_problems(campaign.problems)
    named = suite.directory if campaign.suite else None
    try:
        make = ask_make(makefile, named, suite.flags, campaign.options.pg, progress)
    except MakeUnavailable as error:
        if not any(entry.names_mode for entry in campaign.entries.values()):
            raise
        return replace(suite, warnings=error.problems)  # The campaign has its own list.
    if not make:
        return suite
    if not make.tests and (suite.directory / "expected").is_dir():  # They are not make's tests.
        return replace(suite, warnings=tuple(make.warnings))
    suite = _with_globs(replace(suite, directory=make.directory, scheduled=make.groups, make=make))
    campaign = suite.campaign
    entries = {name: campaign.entry(name) for name in suite.present} | campaign.entries
    for name, entry in campaign.entries.items():
        if name not in suite.present and not entry.names_mode:
            reason = f"the Makefile does not run it on PostgreSQL {make.major}"
            entries[name] = replace(entry, mode=Mode.BACKLOG, reason=reason)
    return replace(suite, campaign=replace(campaign, entries=entries), warnings=(*make.warnings,))
