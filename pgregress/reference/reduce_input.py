"""A difference in a past run, with the statements that ran before it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from pgregress.kinds.registry import reopen_unchanged
from pgregress.kinds.script.kind import ScriptTest
from pgregress.model.errors import harness_error
from pgregress.model.options import Selection
from pgregress.model.plan import Plan, PlannedTest
from pgregress.model.progress import Progress
from pgregress.model.report import Difference, FileReport, Report
from pgregress.model.verdicts import Verdict
from pgregress.reference.relevance import guesses
from pgregress.reference.servers import SHOW_NULLS
from pgregress.suite.loader import open_suite
from pgregress.suite.planning import plan_of, planned
from pgregress.workflows.past_runs import PastRun, campaign_flag, files_named

_NEW_SESSION = b"\\c\n"  # each file had its own


@dataclass(frozen=True, slots=True)
class ReduceInput:
    file: FileReport
    difference: Difference
    statement: bytes
    own: list[bytes]  # the statements before it in its file
    prerequisites: list[bytes]
    others: list[bytes]  # those of all the files before its own

    @property
    def place(self) -> str:
        return f"{self.file.name}:{self.difference.line}"

    @property
    def earlier(self) -> list[bytes]:
        return self.others + self.own

    def starts(self) -> Iterator[list[bytes]]:
        """Lists of statements that may be enough for it, the short and likely ones first."""
        yield from _guessed(self.prerequisites + self.own, self.statement)
        # By name alone: the other guesses would take in thousands of statements.
        yield from islice(_guessed(self.earlier, self.statement), 3)
        for needed in _guessed(self.others, b"".join([*self.own, self.statement])):
            yield needed + self.own


def _guessed(earlier: list[bytes], failing: bytes) -> Iterator[list[bytes]]:
    return ([earlier[index] for index in guess] for guess in guesses(earlier, failing))


def failure_in(report: Report, place: str) -> ReduceInput:
    if report.policy.generated:
        cause = f"the run is one of `{report.command}`, whose findings are as small as they get"
        raise harness_error(cause, "name a run of tests with --run")
    files, lines = files_named(report, place)
    found = [
        (file, each)
        for file in files
        for each in file.differences
        if each.verdict is not Verdict.NOT_RUN and each.statements
    ]
    chosen = [pair for pair in found if lines and lines.overlaps(pair[1].line, pair[1].end_line)]
    if len(chosen) != 1:
        name = files[0].name
        fix = f"name one, such as {name}:{(chosen or found)[0][1].line}" if found else ""
        raise harness_error(f"{place} is not one statement that differs in the run", fix)
    file, difference = chosen[0]

    before = [] if file.only else report.files[: report.files.index(file)]
    prerequisites, others = [], []
    for each in before:
        statements = [text for _, text in _statements(report, each)] + [_NEW_SESSION]
        others += statements
        # Only a campaign names prerequisites. Elsewhere, the first file is the likely one.
        if each.prerequisite or (each is before[0] and not report.suite.campaign):
            prerequisites += statements
    own = list(_statements(report, file))
    span = difference.line, difference.end_line
    statement = b"".join(text for line, text in own if span[0] <= line <= span[1])
    leading = [text for line, text in own if line < span[0]]
    if report.policy.against_reference:
        leading.insert(0, SHOW_NULLS)
    return ReduceInput(file, difference, statement, leading, prerequisites, others)


def plan_behind(run: PastRun, name: str, progress: Progress) -> tuple[Plan, PlannedTest]:
    """The keys of the run's campaign, if it had one, and those of the test called `name`."""
    campaign = campaign_flag(run.report, run.root)
    if not campaign:
        return Plan(run.root, Path(run.report.suite.directory), ()), PlannedTest(name, Path())
    suite = open_suite(Selection(campaign=campaign, cwd=run.root), progress)
    return plan_of(suite, []), planned(suite, suite.campaign.entry(name))


def _statements(report: Report, file: FileReport) -> Iterator[tuple[int, bytes]]:
    """Those that ran, each with its first line. With only these, `\\if` has no more to do."""
    source = reopen_unchanged(report, file).source
    paths = [Path(report.suite.directory, file.expected_file)] if file.expected_file else []
    opened = ScriptTest.read(PlannedTest(file.name, Path(), text=source), paths)
    script = opened.layout(opened.main_file)
    for each in script.statements:
        if file.was_sent(each.line, each.end_line) and each.is_work and not each.quits:
            yield each.line, b"\n".join(script.lines[each.line - 1 : each.end_line]) + b"\n"
