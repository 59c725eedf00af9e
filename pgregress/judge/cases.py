"""This module applies a campaign to a test whose units are known by their names.

Such a test may report other cases in each run, so the lock lists those that must be there.
"""

from collections.abc import Iterator, Sequence

from pgregress.model.cases import Case, named_by
from pgregress.model.plan import PlannedTest
from pgregress.model.report import NEWLY_PASSING, Difference, Excuse, FileReport
from pgregress.model.verdicts import Verdict

_NAMED = 5  # The most cases that one message names.


def unmet_admissions(
    test: PlannedTest, cases: Sequence[Case], differences: Sequence[Difference]
) -> Iterator[Difference]:
    """Yield a difference for each admitted case that was skipped, or was not reported at all."""
    reported = {case.name: case for case in cases}
    last_line = max((each.end_line for each in differences), default=test.line)
    for name in sorted(test.admitted_cases - {each.case for each in differences}):
        case = reported.get(name)
        if case and not case.skipped:
            continue
        line = case.line if case else last_line
        what = (
            "skipped" if case else "not reported; if it is gone for good, remove it from the lock"
        )
        message, obstacle = f"this case was admitted, and now it was {what}", "it did not run"
        yield Difference(line, line, Verdict.NOT_RUN, case=name, message=message, obstacle=obstacle)


def count_cases(test: PlannedTest, file: FileReport, cases: Sequence[Case]) -> None:
    """Fill in the file's totals. Its differences must have their excuses already."""
    differing = {each.case for each in file.differences if each.case}
    failed = {each.case for each in file.differences if each.excuse is not Excuse.TOLERATED}
    ran = [case.name for case in cases if not case.skipped]
    file.passed_cases = [name for name in ran if name not in failed]
    file.statements = len(differing.union(case.name for case in cases))
    file.matched = sum(name not in differing for name in ran)
    if skipped := [case.name for case in cases if case.skipped]:
        file.notes.append(f"skipped, or marked as still to do: {_some(skipped)}")
    unlocked = set(file.passed_cases) - test.admitted_cases
    new = sorted(unlocked - named_by((glob for k in test.known for glob in k.cases), unlocked))
    if new and test.admitted_cases:
        file.counts[NEWLY_PASSING] = len(new)
        file.notes.append(f"newly passing, for `pgregress admit {test.name}`: {_some(new)}")


def check_known_cases(test: PlannedTest, file: FileReport, cases: Sequence[Case]) -> None:
    """Fail a test in which a `known` case passes, and point out the entries that name no case."""
    names = test.admitted_cases.union(case.name for case in cases)
    passed = set(file.passed_cases or ())
    for known in (each for each in test.known if each.cases):
        passing = sorted(named_by(known.cases, passed))
        if passing and known.must_differ:
            (file.failures if test.gates else file.notes).append(
                f"listed as known, but now passing: {_some(passing)}; "
                f"`pgregress admit {test.name}` narrows the entry"
            )
        elif not named_by(known.cases, names):
            file.notes.append(f"no case has the name of this known entry: {_some(known.cases)}")


def _some(names: Sequence[str]) -> str:
    rest = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return ", ".join(f'"{name}"' for name in names[:_NAMED]) + rest
