"""This module reads the Test Anything Protocol, and holds it to the rules that `prove` does."""

import re
from collections import Counter

from pgregress.kinds.reported import Result, Results
from pgregress.model.text import shown
from pgregress.model.verdicts import Verdict

_POINT = re.compile(r"(not )?ok\b\s*([0-9]{0,18})\s*(?:-(?: |$))?(.*)")
# Only the first # that has no backslash before it can begin a directive.
_DIRECTIVE = re.compile(r"(?i)((?>\\.|[^\\#])*+)#\s*(todo|skip)\b")
_PLAN = re.compile(r"1\.\.([0-9]{1,18})(?:(?<=\.0)\s*(#.*))?")
_BAIL_OUT = re.compile(r"\s*Bail out!\s*(.*)")
_ESCAPE = re.compile(r"\\([\\#])")
# In a script's ordinary output, psql pads a line and may end it with a continuation mark.
_PRINTED_FAILURE = re.compile(rb"(?m)^ *(not ok \d+\b.*)")


def read_tap(output: bytes) -> Results:
    reader, offset = _Reader(), 0
    for line in output.split(b"\n"):
        text = shown(line).rstrip()
        if bail_out := _BAIL_OUT.match(text):
            reader.results.fail(f"it bailed out: {bail_out[1] or 'no reason given'}", offset)
            return reader.results
        if text:
            reader.read(text, offset)
        offset += len(line) + 1
    reader.check_plan(max(len(output) - 1, 0))
    return reader.results


def new_failures(old: bytes, new: bytes) -> list[str]:
    """Return the failed assertions that a script's output has gained, whatever their numbers."""
    before = Counter(result.label for result, _ in _printed_failures(old))
    gained = []
    for result, line in _printed_failures(new):
        before[result.label] -= 1
        if before[result.label] < 0:
            gained.append(line)
    return gained


def _printed_failures(output: bytes) -> list[tuple[Result, str]]:
    lines = (shown(line).removesuffix("+").rstrip() for line in _PRINTED_FAILURE.findall(output))
    points = ((_result_of(match), match[0]) for match in map(_POINT.match, lines) if match)
    return [(result, line) for result, line in points if result.verdict]


def _result_of(point: re.Match[str]) -> Result:
    directive = _DIRECTIVE.match(point[3])
    label, word = (directive[1], directive[2].lower()) if directive else (point[3], "")
    result = Result(_ESCAPE.sub(r"\1", label))
    if point[1] and word != "todo":
        result.verdict = Verdict.WRONG_RESULT
    else:
        result.skipped = bool(point[1]) or word == "skip"
    return result


class _Reader:
    def __init__(self) -> None:
        self.results = Results()
        self._planned: int | None = None
        self._plan_offset = self._before_plan = 0
        self._in_sequence = True
        self._subtest: list[str] = []  # A subtest is printed before the assertion that sums it up.
        self._failure: Result | None = None  # The diagnostics that follow belong to it.
        self._in_yaml = False

    def read(self, line: str, offset: int) -> None:
        if point := _POINT.match(line):
            self._add(point, offset)
        elif plan := _PLAN.fullmatch(line):
            if self._planned is not None:
                self.results.fail("it printed more than one plan", offset)
            self._planned, self._plan_offset = int(plan[1]), offset
            self._before_plan, self._failure = len(self.results.cases), None
            self.results.notes += [f"it skipped everything {plan[2]}"] if plan[2] else []
        elif line.startswith(("# Subtest", "    ")) and not self._in_yaml:
            self._subtest.append(line)
        else:
            self._in_yaml = line == "  ---" or (self._in_yaml and line != "  ...")
            if self._failure and len(self._failure.details) < 100_000:
                self._failure.details += f"\n{line}"

    def _add(self, point: re.Match[str], offset: int) -> None:
        result, cases = _result_of(point), self.results.cases
        result.offset, result.details = offset, "\n".join([*self._subtest, point[0]])
        cases.append(result)
        self._subtest, self._in_yaml = [], False
        self._failure = result if result.verdict else None
        if point[2] and int(point[2]) != len(cases) and self._in_sequence:
            self._in_sequence = False
            self.results.fail(f"assertion {len(cases)} has the number {point[2]}", offset)

    def check_plan(self, end: int) -> None:
        results, ran = self.results, len(self.results.cases)
        if self._planned is None:
            results.fail("it printed no plan, such as 1..3", end)
        elif self._planned != ran:
            results.fail(f"it planned {self._planned} and ran {ran}", self._plan_offset)
        elif self._before_plan not in (0, ran):
            results.fail("its plan is neither first nor last", self._plan_offset)
        results.planned_none = self._planned == 0 == ran
