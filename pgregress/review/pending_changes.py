"""This module decides which of a run's differences `accept` offers, and with what warnings."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from pgregress.kinds.tap.protocol import new_failures
from pgregress.model.cases import named_by
from pgregress.model.errors import harness_error
from pgregress.model.lines import LineSet
from pgregress.model.plan import Mode
from pgregress.model.report import Difference, Edit, Excuse, FileReport, Report, Status
from pgregress.model.review import WHOLE, AcceptOptions, History, Item, NewError, Review, Target
from pgregress.model.text import shown
from pgregress.model.verdicts import Verdict
from pgregress.review.destinations import Destinations
from pgregress.review.judged_files import JudgedFiles, RunPaths
from pgregress.runs.ledger import load_ledger
from pgregress.script.output import Message, parse_output
from pgregress.suite.campaign import Campaign, Entry

_FLAKY = "flaky: its output changed from run to run; make it steady, or mask it"
_VARIANTS = "--alternative or --per-version"
_ABORTED = "current transaction is aborted"
_ENDINGS = {Verdict.CRASH: "crashed", Verdict.TIMEOUT: "timed out"}
_EXCUSED = {Excuse.TOLERATED: "tolerated", Excuse.KNOWN: "known", Excuse.SKIP: "skipped"}


class PendingChanges:
    """PendingChanges makes a review's items, and counts in the review what it passes over."""

    def __init__(
        self, review: Review, options: AcceptOptions, campaign: Campaign, writes: bool
    ) -> None:
        report = review.report
        self._options, self._campaign = options, campaign
        self._pinned, self._passed_over = review.as_known, review.passed_over
        self._paths = RunPaths(review)
        self._histories = load_ledger(review.folder, report).tests
        self._destinations = Destinations(self._paths, report.files, options.variant, writes)
        self._failing = {
            (file.name, each.line)
            for file in report.files
            for each in file.differences
            if _newly_fails(each) or each.verdict in _ENDINGS
        }
        self._earlier_failures = _earlier_failures(report)

    def items(self, file: FileReport, target: Target) -> list[Item]:
        """Return one test's items. Raise if none of its output may be accepted."""
        asked = self._asked_for(file, target)
        if asked is None:
            return []
        if asked and file.expected_file is None and file.was_judged:
            if target:
                cause = f"{file.name} reports its own failures, and has no output to accept"
                raise harness_error(cause, 'mend the test, or list its cases as "known"')
            self._passed_over["in tests that have no expected output"] += len(asked)
            return []
        if file.blocked_by and not target:
            self._passed_over[f"kept from running by {file.blocked_by}"] += 1
            return []
        history = self._histories.get(file.name, History())
        _check_finished(file)
        judged = JudgedFiles(self._paths, file, history.revisions)
        _check_lines(file, target)
        indexes = self._undecided(judged, asked, target, set(history.rejected))
        if not indexes:
            return []
        destination = (self._pinned and self._campaign.file) or self._destinations.of(judged)
        if indexes == [WHOLE]:
            items = [self._whole_item(judged, target, destination)]
        else:
            items = list(self._difference_items(file, indexes, target, destination))
        for item in items if b"not ok" in judged.result else ():
            self._hold_back_failed_assertions(item, judged, target)
        return items

    def _hold_back_failed_assertions(self, item: Item, judged: JudgedFiles, target: Target) -> None:
        """Warn of each new `not ok`, which TAP's readers take for a failure and psql does not."""
        if difference := item.difference:
            old, new = difference.expected.encode(), judged.result[slice(*difference.actual_span)]
            failures = [NewError(difference.line, each) for each in new_failures(old, new)]
        else:
            failures = [
                NewError(p.line, each)
                for p in item.printouts
                for each in new_failures(b"", p.output)
            ]
        item.errors += failures
        is_named = item.line_named if difference else target
        if failures and not (is_named or self._options.errors):
            item.caution = item.caution or 'it has a new "not ok", which is a failed assertion'

    def _asked_for(self, file: FileReport, target: Target) -> list[int] | None:
        """Return the indexes of the differences asked about, or None to leave the test alone."""
        options = self._options
        if options.targets and not target:
            return None
        if file.mode is not Mode.STRICT and not target:
            if count := max(len(file.differences), file.status is Status.NEW):
                self._passed_over[f"in {file.mode} files that were not named"] += count
            return None
        if file.status is Status.NEW:
            return None if options.only else [WHOLE]
        if options.new:
            return None
        found = [i for i, each in enumerate(file.differences) if self._is_wanted(each, target)]
        return found if found or not options.only else None

    def _is_wanted(self, difference: Difference, target: Target) -> bool:
        only = self._options.only
        if only and difference.verdict not in only:
            return False
        if target.has_line_of(difference):
            return True
        if target.lines and not target.whole:
            return False
        if difference.excuse is None or (only and difference.excuse is Excuse.TOLERATED):
            return True
        self._passed_over[_EXCUSED[difference.excuse]] += 1
        return False

    def _undecided(
        self, judged: JudgedFiles, indexes: list[int], target: Target, rejected: set[int]
    ) -> list[int]:
        """Leave out what an earlier review decided. Naming a rejected difference brings it back."""
        if indexes and (judged.cut_short or WHOLE in judged.accepted):
            indexes = [WHOLE]
        left = []
        for index in indexes:
            named = target if index == WHOLE else target.has_line_of(judged.file.differences[index])
            if index in judged.accepted:
                self._passed_over["accepted earlier"] += 1
            elif index in rejected and not named:
                self._passed_over["rejected earlier"] += 1
            else:
                left.append(index)
        return left

    def _whole_item(self, judged: JudgedFiles, target: Target, destination: Path) -> Item:
        file = judged.file
        item = Item(file, WHOLE, destination, judged.opened.printouts(judged.result))
        item.errors = _new_errors(
            (each.line, error) for each in item.printouts for error in _errors(shown(each.output))
        )
        if file.flaky:
            item.obstacle = _FLAKY
        elif self._pinned:
            item.obstacle = "only single statements can be listed as known"
        elif judged.compared and not self._options.variant:
            item.obstacle = (
                f"it left early by \\quit; {_VARIANTS} records that beside the full file"
            )
        elif file.skipped_itself and not target:
            item.caution = "it left early by \\quit; name the test to record that"
        elif not (target or self._options.errors):
            item.caution = self._earlier_failures.get(file.name, "")
        return item

    def _difference_items(
        self, file: FileReport, indexes: list[int], target: Target, destination: Path
    ) -> Iterator[Item]:
        errors = defaultdict(list)
        for error in _new_errors(_errors_not_expected(file)):
            errors[error.line].append(error)
        marked = _MarkedLines(file, self._campaign.entry(file.name))
        for index in indexes:
            difference = file.differences[index]
            if self._pinned and marked.became_known(difference):
                self._passed_over["accepted earlier"] += 1
                continue
            item = Item(file, index, destination, errors=errors.pop(difference.line, []))
            item.line_named = target.has_line_of(difference)
            item.obstacle = self._obstacle(difference, marked)
            if not (item.line_named or self._options.errors):
                item.caution = self._caution(file, difference)
            yield item

    def _obstacle(self, difference: Difference, marked: "_MarkedLines") -> str:
        """Return why the difference cannot be accepted at all, or ""."""
        span = difference.line, difference.end_line
        removed = difference.edit is Edit.REMOVED
        if marked.flaky.overlaps(*span) and not removed:
            return _FLAKY
        if difference.excuse is Excuse.SKIP or (marked.skipped.overlaps(*span) and not removed):
            return "the campaign skips it, so there is no output to accept"
        if difference.excuse is Excuse.KNOWN:
            return "the campaign lists it as known; remove that entry, and run again"
        if self._pinned:
            in_slice = marked.sliced.overlaps(*span)
            return "it is in a slice, which a known entry does not excuse" if in_slice else ""
        if difference.obstacle:
            return difference.obstacle
        if difference.verdict is Verdict.NOT_RUN and not removed and not self._options.variant:
            return f"it did not run; {_VARIANTS} records another path through a script"
        return ""

    def _caution(self, file: FileReport, difference: Difference) -> str:
        """Return why the difference should not be accepted along with others, or ""."""
        cause = difference.cause
        if cause and (cause.file, cause.line) in self._failing:
            return f"follows from the failure at {cause.file}:{cause.line}"
        if difference.verdict is Verdict.INTERNAL:
            return "looks like the engine's own bug"
        if _newly_fails(difference):
            return "used to work and now fails"
        return self._earlier_failures.get(file.name, "")


def _check_finished(file: FileReport) -> None:
    if not file.finished:
        stop = next((each for each in file.differences if each.verdict in _ENDINGS), None)
        what = f"{_ENDINGS[stop.verdict]} at line {stop.line}" if stop else "did not finish"
        fix = "mend that, or `skip` the statement in a campaign, and run again"
        raise harness_error(f"{file.name} {what}, so none of its output can be accepted", fix)


def _check_lines(file: FileReport, target: Target) -> None:
    if target.lines and file.status is Status.NEW:
        cause = f"{file.name} has no expected file, so its output is accepted whole"
        raise harness_error(cause, "name it without a line")
    if matching := [span for span in target.lines.ranges if not file.differences_at(*span)]:
        cause = f"this run has no difference at {file.name}:{LineSet.of(matching)}"
        raise harness_error(cause, f"`pgregress show {file.name}` lists those it has")


def _earlier_failures(report: Report) -> dict[str, str]:
    """Return, by test, the failure before it that may be what changed its output."""
    reasons: dict[str, str] = {}
    passed_on: dict[str, str] = {}
    for_all = ""
    for file in report.files:
        inherited = next(filter(None, map(passed_on.get, file.requires)), for_all)
        if inherited:
            reasons[file.name] = inherited
        broken = next(
            (each for each in file.differences if each.gates and _newly_fails(each)), None
        )
        own = f"it requires {file.name}, which now fails at line {broken.line}" if broken else ""
        passed_on[file.name] = inherited or own
        if file.exit_status and not file.prerequisite:  # Any later test may depend on it.
            for_all = for_all or f"it ran after {file.name}, which stopped early"
    return reasons


def _newly_fails(difference: Difference) -> bool:
    """Return whether a statement broke. An added one never worked, and may be meant to fail."""
    if difference.verdict is Verdict.UNEXPECTED_ERROR:
        return difference.edit is not Edit.ADDED
    return difference.verdict is Verdict.INTERNAL


class _MarkedLines:
    """This holds the lines of a test that are flaky, skipped, in a slice or known."""

    def __init__(self, file: FileReport, entry: Entry) -> None:
        self.flaky = LineSet.of(file.flaky)
        self.skipped = LineSet.union(each.lines for each in entry.skips)
        self.sliced = LineSet.union(each.lines for each in entry.slices)
        self._known_cases = [glob for each in entry.known for glob in each.cases]
        self._known = {
            verdict: LineSet.union(k.lines for k in entry.known if k.verdict in (verdict, None))
            for verdict in Verdict
        }

    def became_known(self, difference: Difference) -> bool:
        """Return whether the campaign lists the difference as known now, and did not then."""
        listed = self._known[difference.verdict].holds(difference.line, difference.end_line)
        listed |= bool(named_by(self._known_cases, {difference.case}))
        return listed and difference.excuse is None


def _errors_not_expected(file: FileReport) -> Iterator[tuple[int, str]]:
    for difference in file.differences:
        fails = difference.verdict in (Verdict.UNEXPECTED_ERROR, Verdict.INTERNAL)
        for message in _errors(difference.actual):
            if (fails or _ABORTED in message) and message not in difference.expected:
                yield difference.line, message


def _errors(output: str) -> Iterator[str]:
    for part in parse_output(output.encode()) if ":  " in output else ():
        if isinstance(part, Message) and part.is_error:
            yield shown(part.lines[0])


def _new_errors(messages: Iterable[tuple[int, str]]) -> list[NewError]:
    """Return the errors, each with the lines of the statements that its transaction aborted."""
    errors: list[NewError] = []
    for line, message in messages:
        if _ABORTED in message and errors:
            errors[-1].aborted.append(line)
        else:
            errors.append(NewError(line, message))
    return errors
