"""This module finds a difference in a past run, and the earlier statements that it may need.

It guesses at those so that reducing starts small. Every guess is tried, so a wrong one costs time
and nothing else.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from pgregress.kinds.registry import KINDS, reopen_unchanged
from pgregress.kinds.script.kind import ScriptTest
from pgregress.kinds.sqllogictest.kind import LogicTest
from pgregress.kinds.tap.kind import TapTest
from pgregress.model.errors import harness_error
from pgregress.model.options import Selection
from pgregress.model.plan import Plan, PlannedTest
from pgregress.model.progress import Progress
from pgregress.model.report import Difference, FileReport, Report
from pgregress.model.verdicts import Verdict
from pgregress.reference.servers import SHOW_NULLS
from pgregress.script.effects import Action, effects
from pgregress.suite.loader import open_suite
from pgregress.suite.planning import plan_of, planned
from pgregress.workflows.past_runs import PastRun, campaign_flag, files_named

_REDUCIBLE = (ScriptTest.name, LogicTest.name, TapTest.name)
_NEW_SESSION = b"\\c\n"  # Each file ran in a session of its own.
_WORD = re.compile(rb"[\w\x80-\xff]+")
_READS = re.compile(rb"\s*(?:[(]|(?:select|explain|values|table|show)\b|\\d)")
_KEEPS_SOMETHING = re.compile(rb"\binto\b|\\gset|\\gexec")
_SESSION = re.compile(
    rb"\s*(?:(?:set|reset|begin|start|commit|end|rollback|abort|savepoint|release|discard)\b"
    rb"|\\(?!d))"
)


class ReduceInput(Struct, frozen=True):
    file: FileReport
    difference: Difference
    statement: bytes
    own: list[bytes]  # These statements come before it in its file.
    prerequisites: list[bytes]
    others: list[bytes]  # These are the statements of all the files before its own.

    @property
    def earlier(self) -> list[bytes]:
        return self.others + self.own

    def starts(self) -> Iterator[list[bytes]]:
        """Yield lists of statements that may give the difference, short and likely ones first."""
        yield from _guessed(self.prerequisites + self.own, self.statement)
        # The first three guesses go by names. Later ones would take in thousands of statements.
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
    if file.kind not in _REDUCIBLE:
        raise harness_error(f"{file.name} is of the kind {file.kind}, which cannot be reduced")

    before = [] if file.only else report.files[: report.files.index(file)]
    before = [each for each in before if each.kind in _REDUCIBLE and _has_run_before(each, file)]
    prerequisites, others = [], []
    for each in before:
        statements = [text for _, text in _statements(report, each)] + [_NEW_SESSION]
        others += statements
        # Only a campaign names prerequisites. Elsewhere, the first file is the likely one.
        if each.prerequisite or (each is before[0] and not report.suite.campaign):
            prerequisites += statements
    own = list(_statements(report, file))
    statement = b"".join(text for at, text in own if difference.line <= at <= difference.end_line)
    leading = [text for at, text in own if at < difference.line]
    if report.policy.against_reference:
        leading.insert(0, SHOW_NULLS)
    return ReduceInput(file, difference, statement, leading, prerequisites, others)


def _has_run_before(earlier: FileReport, file: FileReport) -> bool:
    """Return whether an earlier test has run on the database that `file` had."""
    is_apart = any(KINDS[each.kind].needs_own_database for each in (earlier, file))
    return earlier.prerequisite or not is_apart


def plan_behind(run: PastRun, name: str, progress: Progress) -> tuple[Plan, PlannedTest]:
    """Return a plan with the keys of the run's campaign, and the test called `name` in it."""
    campaign = campaign_flag(run.report, run.root)
    if not campaign:
        return Plan(run.root, Path(run.report.suite.directory), ()), PlannedTest(name, Path())
    suite = open_suite(Selection(campaign=campaign, cwd=run.root), progress)
    test = planned(suite, suite.campaign.entry(name))
    return plan_of(suite, []), replace(test, kind=ScriptTest.name, admitted_cases=frozenset())


def _statements(report: Report, file: FileReport) -> Iterator[tuple[int, bytes]]:
    """Yield the line and text of each statement that ran. These need no `\\if` around them."""
    test = reopen_unchanged(report, file)
    if isinstance(test, LogicTest):
        yield from (each for each in test.as_script() if file.was_sent(each[0], each[0]))
        return
    source = test.source
    paths = [Path(report.suite.directory, file.expected_file)] if file.expected_file else []
    opened = ScriptTest.read(PlannedTest(file.name, Path(), text=source), paths)
    script = opened.layout(opened.main_file)
    for each in script.statements:
        if file.was_sent(each.line, each.end_line) and each.is_work and not each.quits:
            yield each.line, b"\n".join(script.lines[each.line - 1 : each.end_line]) + b"\n"


def guesses(earlier: Sequence[bytes], failing: bytes) -> Iterator[list[int]]:
    """Yield ever longer lists of indexes into `earlier`. The last list holds them all."""
    yield []
    texts = [each.lower() for each in earlier]
    writes = {
        index: text
        for index, text in enumerate(texts)
        if not _READS.match(text) or _KEEPS_SOMETHING.search(text)
    }
    # Any statement of the open transaction may be the one that aborted it.
    opened = _open_transaction(texts)
    seed = b"".join([failing.lower(), *(texts[index] for index in opened)])
    since_created, related = (_related(writes, seed, stop) | set(opened) for stop in (True, False))
    session = {index for index, text in writes.items() if _SESSION.match(text)}
    size = 0
    for guess in (since_created, related, related | session, {*writes, *opened}, range(len(texts))):
        if len(guess) > size:
            size = len(guess)
            yield sorted(guess)


def _open_transaction(texts: list[bytes]) -> range:
    for index in reversed(range(len(texts))):
        actions = {effect.action for effect in effects(texts[index][:1000])}
        if actions & {Action.COMMIT, Action.ROLLBACK} or texts[index].split()[:1] == [b"\\c"]:
            break
        if Action.BEGIN in actions:
            return range(index, len(texts))
    return range(0)


@cache
def _created_name(text: bytes) -> bytes | None:
    created = (each for each in effects(text[:1000]) if each.action is Action.CREATE)
    return next((each.name.encode() for each in created), None)


def _related(writes: dict[int, bytes], failing: bytes, stop_at_definition: bool) -> set[int]:
    """Return the writes that mention a name which the failing statement needs, even indirectly.

    Tests reuse a name for unrelated objects, so `stop_at_definition` follows each name only as far
    back as its last definition.
    """
    defines = {i: name for i, text in writes.items() if (name := _created_name(text))}
    names = set(defines.values())
    needed = names.intersection(_WORD.findall(failing))
    related, settled = set(), set[bytes]()
    for index, text in reversed(writes.items()):
        mentioned = names.intersection(_WORD.findall(text))
        subject = {defines[index]} if stop_at_definition and index in defines else mentioned
        if subject & needed:
            related.add(index)
            if stop_at_definition and index in defines:
                settled.add(defines[index])
            needed = (needed | mentioned) - settled
    if not stop_at_definition:  # A name that is defined twice must be dropped in between.
        drops = (i for i, text in writes.items() if text.lstrip().startswith(b"drop"))
        related.update(i for i in drops if needed.intersection(_WORD.findall(writes[i])))
    return related
