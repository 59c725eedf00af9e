"""This module turns the results that a test reports about itself into differences."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from pgregress.judge.diff import unified
from pgregress.kinds.base import Comparison
from pgregress.model.cases import Case, case_names
from pgregress.model.report import Difference
from pgregress.model.text import shown
from pgregress.model.transcript import Printout
from pgregress.model.verdicts import Verdict

_SHOWN = 8_000  # A report keeps this many characters of what one case said.


class Result(Struct):
    """A Result is what a test says about one of its cases, or about its run as a whole."""

    label: str
    verdict: Verdict | None = None  # None unless it failed.
    skipped: bool = False
    message: str = ""
    details: str = ""
    offset: int = 0  # Where it stands in the test's output.


class Results(Struct):
    cases: list[Result] = []
    faults: list[Result] = []  # They fail the test, and belong to no case.
    notes: list[str] = []
    planned_none: bool = False  # The test said that it would skip everything.

    def fail(self, message: str, offset: int = 0, verdict: Verdict = Verdict.WRONG_RESULT) -> None:
        self.faults.append(Result("", verdict, message=message, offset=offset))

    def edited(self, edit: Callable[[str], str]) -> "Results":
        """Return a copy in which every text has been through `edit`."""

        def each(result: Result) -> Result:
            label, message, details = map(edit, (result.label, result.message, result.details))
            return replace(result, label=label, message=message, details=details)

        cases, faults = list(map(each, self.cases)), list(map(each, self.faults))
        return Results(cases, faults, list(map(edit, self.notes)), self.planned_none)


def comparison_of(results: Results, unit_at: Callable[[int], Printout]) -> Comparison:
    """Return the differences and the cases. `unit_at` finds the source of an offset's output."""
    cases, differences = [], [_difference(each, "", unit_at) for each in results.faults]
    for name, each in zip(case_names(r.label for r in results.cases), results.cases, strict=True):
        cases.append(Case(name, unit_at(each.offset).line, each.skipped))
        if each.verdict:
            differences.append(_difference(each, name, unit_at))
    differences.sort(key=lambda each: (each.line, not each.case))
    return Comparison(differences, 0, results.planned_none, results.notes, cases)


def _difference(result: Result, case: str, unit_at: Callable[[int], Printout]) -> Difference:
    assert result.verdict
    unit, text = unit_at(result.offset), result.details.strip("\n")
    if len(text) > _SHOWN:  # A traceback has its cause at one end or the other.
        text = f"{text[: _SHOWN // 2]}\n...\n{text[-_SHOWN // 2 :]}"
    text += "\n" if text else ""
    return Difference(
        unit.line,
        unit.end_line,
        result.verdict,
        statements=int(bool(case)),
        case=case,
        message=result.message.partition("\n")[0][:500],
        sql=shown(unit.sql[:_SHOWN]).rstrip("\n"),
        actual=text,
        diff=shown(unified(b"", text.encode())),
    )
