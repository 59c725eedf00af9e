"""This module finds what changed between two runs, statement by statement."""

from collections import Counter
from collections.abc import Iterator
from enum import StrEnum

from msgspec import Struct

from pgregress.model.report import Difference, FileReport, Report, Status
from pgregress.model.verdicts import Verdict


class Trend(StrEnum):
    REGRESSION = "regression"  # it matched, and now differs
    UNREACHED = "unreached"  # it ran, and now did not
    UNSURE = "unsure"  # it differs, and may not have been there, or run, before
    OTHER_VERDICT = "other-verdict"
    PROGRESS = "progress"  # it differed or did not run, and now matches


class Change(Struct, frozen=True):
    trend: Trend
    file: str
    before: Difference | None
    after: Difference | None
    statements: int

    @property
    def difference(self) -> Difference:
        """Return the later difference, or the earlier one if the statement now matches."""
        difference = self.after or self.before
        assert difference
        return difference

    @property
    def transition(self) -> str:
        """Return the verdicts in the two runs, such as "match -> wrong-result"."""
        unknown = "?" if self.trend is Trend.UNSURE else "match"
        was = self.before.verdict if self.before else unknown
        now = self.after.verdict if self.after else "match"
        return f"{was} -> {now}" + (f" ({self.statements:,})" if self.statements > 1 else "")


class Changes(Struct):
    statements: list[Change] = []
    caveats: list[tuple[str, str]] = []  # a reason, and a file


def changes_between(before: Report, after: Report) -> Changes:
    found = Changes()
    earlier = {file.key: file for file in before.files}
    for new in after.files:
        old = earlier.pop(new.key, None)
        if old is None:
            found.caveats.append(("Only in this run", new.name))
            continue
        if caveat := _caveat(old, new):
            found.caveats.append((caveat, new.name))
        if old.passed_cases is not None and new.passed_cases is not None:
            found.statements += _by_case(old, new)
        elif old.was_judged and new.was_judged:
            same_sql = old.sql_digest == new.sql_digest
            found.statements += _by_line(old, new) if same_sql else _by_text(old, new)
    found.caveats += (("Only in the other run", file.name) for file in earlier.values())
    return found


def _caveat(old: FileReport, new: FileReport) -> str:
    if not (old.was_judged and new.was_judged):
        file, run = (old, "the other") if new.was_judged else (new, "this")
        lack = "had no expected file" if file.status is Status.NEW else "did not run"
        return f"Not compared, as they {lack} in {run} run"
    if old.sql_digest != new.sql_digest and new.passed_cases is None:
        return "SQL changed, so progress in them is not counted"
    if old.expected_digest != new.expected_digest:
        return "Judged against other expected output"
    return ""


def _by_line(old: FileReport, new: FileReport) -> Iterator[Change]:
    for after in new.differences:
        befores = old.differences_at(after.line, after.end_line)
        # A difference can be wider in one run than in the other.
        gained = after.statements - sum(each.statements for each in befores)
        if not befores or gained > 0:
            trend = Trend.REGRESSION if _ran(after) else Trend.UNREACHED
            yield Change(trend, new.name, None, after, max(gained, 1))
        for before in befores:
            if before.verdict is not after.verdict:
                yield _other_verdict(new.name, before, after)
    for before in old.differences:
        afters = new.differences_at(before.line, before.end_line)
        lost = before.statements - sum(each.statements for each in afters)
        if not afters or lost > 0:
            yield Change(Trend.PROGRESS, new.name, before, None, max(lost, 1))


def _by_case(old: FileReport, new: FileReport) -> Iterator[Change]:
    befores = {each.case: each for each in old.differences}
    passed_before, passed_now = set(old.passed_cases or ()), set(new.passed_cases or ())
    for after in new.differences:
        if not (before := befores.pop(after.case, None)):
            trend = Trend.REGRESSION if after.case in passed_before else Trend.UNSURE
            yield Change(trend if _ran(after) else Trend.UNREACHED, new.name, None, after, 1)
        elif before.verdict is not after.verdict:
            yield _other_verdict(new.name, before, after)
    for case, before in befores.items():
        if case in passed_now:
            yield Change(Trend.PROGRESS, new.name, before, None, 1)


def _by_text(old: FileReport, new: FileReport) -> Iterator[Change]:
    """Pair differences by their SQL, as lines have moved. A report lists no matching statement."""
    unchanged = Counter((each.sql, each.verdict) for each in old.differences)
    for after in new.differences:
        unchanged[after.sql, after.verdict] -= 1
        if unchanged[after.sql, after.verdict] < 0:
            trend = Trend.UNSURE if _ran(after) else Trend.UNREACHED
            yield Change(trend, new.name, None, after, after.statements or 1)


def _other_verdict(name: str, before: Difference, after: Difference) -> Change:
    trend = Trend.OTHER_VERDICT if _ran(after) else Trend.UNREACHED
    return Change(trend, name, before, after, min(before.statements, after.statements) or 1)


def _ran(difference: Difference) -> bool:
    return difference.verdict is not Verdict.NOT_RUN
