"""This module decides what `admit` may add to a campaign, from the runs that it has seen."""

from collections.abc import Iterable
from itertools import count
from pathlib import PurePath

from msgspec import Struct, field
from msgspec.structs import replace

from pgregress.judge.gating import matching_within
from pgregress.model.cases import named_by
from pgregress.model.lines import LineSet
from pgregress.model.plan import Known, Mode, Slice
from pgregress.model.report import Excuse, FileReport, Status
from pgregress.render.words import some
from pgregress.review.campaign_edits import Draft
from pgregress.suite.campaign import Entry, slice_owner
from pgregress.suite.loader import Suite
from pgregress.suite.lock import WHOLE_FILE, Lock
from pgregress.suite.sources import Units

BULK_SLICE = "admitted"


class CaseGains(Struct):
    """CaseGains is what a test whose units are known by their names could add to the gate."""

    known: tuple[Known, ...] = ()
    locked: set[str] = set()
    passing: set[str] = set()  # They passed in every run.
    failing: set[str] = set()  # They did not pass in some run.

    @property
    def new(self) -> set[str]:
        flaky = (glob for known in self.known if not known.must_differ for glob in known.cases)
        return self.passing - self.locked - named_by(flaky, self.passing)

    @property
    def narrowed(self) -> dict[int, list[str]]:
        """Return, by index, what is to stay of each `known` entry that covers a passing case."""
        return {
            index: [name for glob in known.cases for name in self._without_passing(glob)]
            for index, known in enumerate(self.known)
            if known.must_differ and named_by(known.cases, self.passing)
        }

    def _without_passing(self, glob: str) -> list[str]:
        return sorted(named_by([glob], self.failing)) if named_by([glob], self.passing) else [glob]


class Candidate(Struct):
    """A Candidate is what one test could add to the gate. Later runs only take away from it."""

    entry: Entry
    statements: Units
    expected: str  # The name of the expected file that it was judged against.
    slice: Slice  # The slice that `new` goes into, with the lines that it has already.
    new: set[int] = set()  # Indexes into `statements`.
    asked: LineSet | None = None  # The user's own range, which goes in whole or not at all.
    promote: bool = False  # The whole test becomes strict.
    # By index into the entry's `known`, the statements that match and are to leave that range.
    matching_known: dict[int, set[int]] = {}
    # The owners (slices, or the whole file) that pass, and have no expected file in the lock yet.
    unlocked: list[str] = []
    vacuous: set[int] = set()  # They prove nothing, so join no slice.
    cases: CaseGains = field(default_factory=CaseGains)
    unconfirmed: int = 0  # The number of matches that a later run did not repeat.
    refusal: str = ""

    def __bool__(self) -> bool:
        by_name = self.cases.new or self.cases.narrowed
        return bool(self.new or self.promote or self.matching_known or self.unlocked or by_name)

    @property
    def gain(self) -> int:
        """Return the number of statements that would begin to gate."""
        return len(self.new | self.vacuous if self.promote else self.new) + len(self.cases.new)

    def lines(self) -> LineSet:
        if self.asked:
            return self.slice.lines | self.asked
        held = self.statements.held_by(self.slice.lines)
        return self.slice.lines | self.statements.lines_of(held | self.new)

    def refuse(self, why: str) -> None:
        self.new, self.promote, self.matching_known, self.unlocked = set(), False, {}, []
        self.cases, self.refusal = CaseGains(), why


def expected_name(file: FileReport) -> str:
    """Return the name of the file in expected/ that the test was judged against, or ""."""
    return "" if file.expectation_is_inline else PurePath(file.expected_file or "").name


def why_inadmissible(file: FileReport) -> str:
    """Return why nothing can be admitted from this result, or ""."""
    if file.status is Status.NEW:
        return "it has no expected file"
    if file.status is Status.NOT_RUN:
        return "it did not run"
    return "it skipped itself" if file.skipped_itself else ""


def whole_file(
    entry: Entry, file: FileReport, statements: Units, vacuous: LineSet, lock: Lock
) -> Candidate:
    """Return the candidate that has every matching statement which nothing gates yet."""
    expected = expected_name(file)
    candidate = Candidate(entry, statements, expected, _bulk_slice(entry, expected, lock))
    differing, empty = _differing(file, statements), statements.held_by(vacuous)
    blocked = differing.union(*(statements.held_by(skip.lines) for skip in entry.skips))
    for index, known in enumerate(entry.known):
        if matching := set(matching_within(known, file, statements.all)):
            candidate.matching_known[index] = matching
        blocked |= statements.held_by(known.lines) - matching

    owners = [slice_owner(each.id) for each in file.slices if each.passed]
    excused = not file.exit_status and all(each.excuse for each in file.differences)
    if entry.mode is Mode.STRICT:
        owners += [WHOLE_FILE] if excused else []
    elif file.passed_cases is not None:
        candidate.promote = excused and bool(file.passed_cases)
    else:
        for each in entry.slices if entry.runs_by_default else ():
            blocked |= statements.held_by(each.lines)
        matching = set(range(len(statements.all))) - blocked
        candidate.new, candidate.vacuous = matching - empty, matching & empty
        candidate.promote = excused and len(differing | empty) < len(statements.all)
    if file.passed_cases:
        passing, failing = set(file.passed_cases), {each.case for each in file.differences}
        locked = lock.cases.get(entry.name, set())
        candidate.cases = CaseGains(entry.known, locked, passing, failing - passing - {""})
    if expected:
        candidate.unlocked = [each for each in owners if (entry.name, each) not in lock.admissions]
    return candidate


def one_slice(
    entry: Entry, file: FileReport, statements: Units, asked: Slice, lock: Lock
) -> Candidate:
    """Return the candidate for the lines that the user named. They join a slice of that id."""
    old = next((each for each in entry.slices if each.id == asked.id), Slice(asked.id, LineSet()))
    needs = old.needs if asked.needs is None else asked.needs
    merged = replace(old, needs=needs, evidence=asked.evidence or old.evidence)
    expected, held = expected_name(file), statements.held_by(asked.lines)
    candidate = Candidate(entry, statements, expected, merged, held, asked.lines)
    tied = lock.admissions.get((entry.name, slice_owner(asked.id)), expected)
    if tied != expected:
        candidate.refuse(f'slice "{asked.id}" was admitted on {tied}; choose another --id')
    elif failing := _failing_lines(file, asked.lines):
        candidate.refuse(f"not all of lines {asked.lines} match: {failing}")
    return candidate


def confirm(candidate: Candidate, files: list[FileReport], vacuous: LineSet) -> bool:
    """Take out whatever did not match again in a run of the gate, and return whether all did.

    `files` are that run's results for this test. Each slice that stands alone has its own.
    """
    before = _extent(candidate)
    for file in files:
        if candidate.asked:
            _confirm_slice(candidate, file, candidate.asked)
        elif file.only is None:
            _confirm_file(candidate, file, vacuous)
        if file.failures and not candidate.entry.has_something_to_gate and not file.gates:
            candidate.refuse(file.failures[0])
    return _extent(candidate) == before


def _extent(candidate: Candidate) -> tuple[int, ...]:
    leaving = sum(map(len, candidate.matching_known.values())) + len(candidate.cases.passing)
    return candidate.gain, candidate.promote, leaving, len(candidate.unlocked)


def _confirm_slice(candidate: Candidate, file: FileReport, asked: LineSet) -> None:
    if any(each.id == candidate.slice.id and not each.passed for each in file.slices):
        how = "standing alone" if file.only else "in a second run"
        why = _failing_lines(file, candidate.lines()) or why_inadmissible(file)
        candidate.refuse(f"lines {asked} did not match {how}: {why or 'it did not all run'}")


def _confirm_file(candidate: Candidate, file: FileReport, vacuous: LineSet) -> None:
    if (why := why_inadmissible(file)) or expected_name(file) != candidate.expected:
        candidate.refuse(f"in a second run, {why or 'another expected file fitted'}")
        return
    statements = candidate.statements
    differing = _differing(file, statements)
    lost = candidate.new & differing
    candidate.vacuous |= candidate.new & statements.held_by(vacuous)
    candidate.new -= lost | candidate.vacuous
    cases = candidate.cases
    lost_cases = cases.passing.difference(file.passed_cases or ())
    candidate.unconfirmed += len(lost) + len(lost_cases & cases.new)
    cases.passing, cases.failing = cases.passing - lost_cases, cases.failing | lost_cases
    candidate.promote &= file.passed and not lost
    still = {index: each - differing for index, each in candidate.matching_known.items()}
    candidate.matching_known = {index: each for index, each in still.items() if each}


def suite_with(suite: Suite, candidates: Iterable[Candidate]) -> Suite:
    """Return the suite as it would be with these candidates admitted."""
    draft = Draft(suite)
    for each in candidates:
        name, owners = each.entry.name, list(each.unlocked)
        if each.promote:
            draft.set_mode(name, Mode.STRICT)
            owners.append(WHOLE_FILE)
        elif each.gain and each.entry.mode is Mode.BACKLOG:
            draft.set_mode(name, Mode.DISCOVERY)
        if each.new and not each.promote:
            draft.put_slice(name, replace(each.slice, lines=each.lines()))
            owners.append(slice_owner(each.slice.id))
        for index, matching in each.matching_known.items():
            held = each.statements.held_by(each.entry.known[index].lines)
            draft.narrow_known(name, index, each.statements.lines_of(held - matching))
        for index, staying in each.cases.narrowed.items():
            draft.narrow_known_cases(name, index, staying)
        if each.cases.new:
            draft.lock.cases[name] = each.cases.locked | each.cases.new
        if each.expected:
            draft.lock.admissions |= {(name, owner): each.expected for owner in owners}
    return draft.result()


def _bulk_slice(entry: Entry, expected: str, lock: Lock) -> Slice:
    """Return the slice to add to. There is one for each expected file, so that ranges stay few."""
    by_id = {each.id: each for each in entry.slices}
    for number in count(1):
        name = BULK_SLICE if number == 1 else f"{BULK_SLICE}-{number}"
        found = by_id.get(name, Slice(name, LineSet()))
        tied = lock.admissions.get((entry.name, slice_owner(name)), expected)
        if found.needs is None and tied == expected:
            break
    return found


def _differing(file: FileReport, statements: Units) -> set[int]:
    """Return the statements that differ. As in a slice, a tolerated difference is a match."""
    return {
        index
        for each in file.differences
        if each.excuse is not Excuse.TOLERATED
        for index in statements.touching(each.line, each.end_line)
    }


def _failing_lines(file: FileReport, lines: LineSet) -> str:
    found = [
        f"{file.name}:{each.line} ({each.verdict})"
        for each in file.differences
        if each.excuse is not Excuse.TOLERATED and lines.overlaps(each.line, each.end_line)
    ]
    return some(found)
