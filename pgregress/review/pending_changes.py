"""Which of a run's differences to offer, which only with care, and which not at all."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pgregress.model.lines import LineSet
from pgregress.model.plan import Mode
from pgregress.model.report import Difference, Edit, Excuse, FileReport, Report, Status
from pgregress.model.review import WHOLE, AcceptOptions, Item, NewError, Target
from pgregress.model.text import shown
from pgregress.model.transcript import Printout
from pgregress.model.verdicts import Verdict
from pgregress.review.judged_files import JudgedFiles
from pgregress.script.output import Message, parse_output
from pgregress.suite.campaign import Entry

_FLAKY = "flaky: its output changed from run to run; make it steady, or mask it"
_VARIANTS = "--alternative or --per-version"
_EXCUSED = {Excuse.TOLERATED: "tolerated", Excuse.KNOWN: "known", Excuse.SKIP: "skipped"}


@dataclass(frozen=True, slots=True)
class Subject:
    """A test under review."""

    judged: JudgedFiles
    entry: Entry
    naming: Target
    destination: Path


class PendingChanges:
    def __init__(self, report: Report, options: AcceptOptions) -> None:
        self._options = options
        self._pinned = report.suite.upstream_tag is not None
        self._broken = {
            (file.name, each.line)
            for file in report.files
            for each in file.differences
            if _broke(each) or each.verdict in (Verdict.CRASH, Verdict.TIMEOUT)
        }
        self._on_broken_ground = _on_broken_ground(report)
        self.passed_over: Counter[str] = Counter()

    def asked_for(self, file: FileReport, naming: Target) -> list[int] | None:
        """Indexes of differences, going by the report alone. None: the test is of no concern."""
        options = self._options
        if options.targets and not naming:
            return None
        if file.mode is not Mode.STRICT and not naming:
            count = max(len(file.differences), file.status is Status.NEW)
            self.passed_over[f"in {file.mode} files that were not named"] += count
            return None
        if file.status is Status.NEW:
            return None if options.only else [WHOLE]
        if options.new:
            return None
        found = [i for i, each in enumerate(file.differences) if self._is_wanted(each, naming)]
        return found if found or not options.only else None

    def undecided(
        self, judged: JudgedFiles, indexes: list[int], naming: Target, rejected: Container[int]
    ) -> list[int]:
        """Less what an earlier review settled. Target a rejected one brings it back."""
        if indexes and (judged.cut_short or WHOLE in judged.accepted):
            indexes = [WHOLE]
        left = []
        for index in indexes:
            named = naming if index == WHOLE else naming.has_line_of(judged.file.differences[index])
            if index in judged.accepted:
                self.passed_over["accepted earlier"] += 1
            elif index in rejected and not named:
                self.passed_over["rejected earlier"] += 1
            else:
                left.append(index)
        return left

    def items(self, subject: Subject, indexes: list[int]) -> list[Item]:
        if indexes == [WHOLE]:
            return [self._whole(subject)]
        file, entry = subject.judged.file, subject.entry
        errors = defaultdict(list)
        for error in errors_of_differences(file.differences):
            errors[error.line].append(error)
        claims = _Claims(file, entry)
        items = []
        for index in indexes:
            difference = file.differences[index]
            if self._pinned and claims.lists_as_known(difference):
                self.passed_over["accepted earlier"] += 1
                continue
            item = Item(file, index, subject.destination, errors=errors.pop(difference.line, []))
            item.line_named = subject.naming.has_line_of(difference)
            item.obstacle = self._obstacle(difference, claims)
            item.caution = "" if item.line_named else self._caution(file, difference)
            items.append(item)
        return items

    def _is_wanted(self, difference: Difference, naming: Target) -> bool:
        only = self._options.only
        if only and difference.verdict not in only:
            return False
        if naming.has_line_of(difference):
            return True
        if naming.lines and not naming.whole:
            return False
        if difference.excuse is None or (only and difference.excuse is Excuse.TOLERATED):
            return True
        self.passed_over[_EXCUSED[difference.excuse]] += 1
        return False

    def _whole(self, subject: Subject) -> Item:
        judged, file = subject.judged, subject.judged.file
        item = Item(file, WHOLE, subject.destination, judged.opened.printouts(judged.result))
        item.errors = errors_of_printouts(item.printouts)
        if file.flaky:
            item.obstacle = _FLAKY
        elif self._pinned:
            item.obstacle = "only single statements can be listed as known"
        elif judged.compared and not self._options.variant:
            item.obstacle = (
                f"it left early by \\quit; {_VARIANTS} records that beside the full file"
            )
        elif file.skipped_itself and not subject.naming:
            item.caution = "it left early by \\quit; name the test to record that"
        elif not (subject.naming or self._options.errors):
            item.caution = self._on_broken_ground.get(file.name, "")
        return item

    def _obstacle(self, difference: Difference, claims: "_Claims") -> str:
        span = difference.line, difference.end_line
        removed = difference.edit is Edit.REMOVED
        if claims.flaky.overlaps(*span) and not removed:
            return _FLAKY
        if difference.excuse is Excuse.SKIP or (claims.skipped.overlaps(*span) and not removed):
            return "the campaign skips it, so there is no output to accept"
        if difference.excuse is Excuse.KNOWN:
            return "the campaign lists it as known; remove that entry, and run again"
        if self._pinned:
            in_slice = claims.sliced.overlaps(*span)
            return "it is in a slice, which a known entry does not excuse" if in_slice else ""
        if difference.verdict is Verdict.NOT_RUN and not removed and not self._options.variant:
            return f"it did not run; {_VARIANTS} records another path through a script"
        return ""

    def _caution(self, file: FileReport, difference: Difference) -> str:
        cause = difference.cause
        if self._options.errors:
            return ""
        if cause and (cause.file, cause.line) in self._broken:
            return f"follows from the failure at {cause.file}:{cause.line}"
        if difference.verdict is Verdict.INTERNAL:
            return "looks like the engine's own bug"
        if _broke(difference):
            return "used to work and now fails"
        return self._on_broken_ground.get(file.name, "")


def _on_broken_ground(report: Report) -> dict[str, str]:
    """Return, by test, the failure before it that may be what changed its output."""
    reasons: dict[str, str] = {}
    passed_on: dict[str, str] = {}
    for_all = ""
    for file in report.files:
        inherited = next(filter(None, map(passed_on.get, file.requires)), for_all)
        if inherited:
            reasons[file.name] = inherited
        broken = next((each for each in file.differences if each.gates and _broke(each)), None)
        own = f"it requires {file.name}, which now fails at line {broken.line}" if broken else ""
        passed_on[file.name] = inherited or own
        if file.exit_status and not file.prerequisite:  # With no `requires`, any may rest on it.
            for_all = for_all or f"it ran after {file.name}, which stopped early"
    return reasons


def _broke(difference: Difference) -> bool:
    """A statement that was added has never worked, and may be meant to fail."""
    if difference.verdict is Verdict.UNEXPECTED_ERROR:
        return difference.edit is not Edit.ADDED
    return difference.verdict is Verdict.INTERNAL


class _Claims:
    """What else is said of a test's lines."""

    def __init__(self, file: FileReport, entry: Entry) -> None:
        self.flaky = LineSet.of(file.flaky)
        self.skipped = LineSet.union(each.lines for each in entry.skips)
        self.sliced = LineSet.union(each.lines for each in entry.slices)
        self._known = {
            verdict: LineSet.union(k.lines for k in entry.known if k.verdict in (verdict, None))
            for verdict in Verdict
        }

    def lists_as_known(self, difference: Difference) -> bool:
        """Whether the campaign has come to, since the run."""
        listed = self._known[difference.verdict].holds(difference.line, difference.end_line)
        return listed and difference.excuse is None


_ABORTED = "current transaction is aborted"
_FAILS_ANEW = (Verdict.UNEXPECTED_ERROR, Verdict.INTERNAL)


def errors_of_differences(differences: Iterable[Difference]) -> list[NewError]:
    return _gathered(
        (difference.line, message)
        for difference in differences
        for message in _messages(difference.actual)
        if _ABORTED in message or difference.verdict in _FAILS_ANEW
        if message not in difference.expected
    )


def errors_of_printouts(printouts: Iterable[Printout]) -> list[NewError]:
    return _gathered(
        (each.line, message) for each in printouts for message in _messages(shown(each.output))
    )


def _messages(output: str) -> Iterator[str]:
    for part in parse_output(output.encode()) if ":  " in output else ():
        if isinstance(part, Message) and part.is_error:
            yield shown(part.lines[0])


def _gathered(messages: Iterable[tuple[int, str]]) -> list[NewError]:
    errors: list[NewError] = []
    for line, message in messages:
        if _ABORTED in message and errors:
            errors[-1].aborted.append(line)
        else:
            errors.append(NewError(line, message))
    return errors
