"""`functions`: the reference's immutable built-in functions, called on both servers."""

from collections import Counter
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cache
from pathlib import Path

from pgregress.engine.finish import Run
from pgregress.judge.features import missing_name
from pgregress.model.errors import Problem, harness_error
from pgregress.model.options import Options
from pgregress.model.plan import Mode, Plan, PlannedTest
from pgregress.model.policy import FUNCTIONS
from pgregress.model.progress import Progress
from pgregress.model.report import Difference, FileReport, Status
from pgregress.model.text import shown
from pgregress.model.verdicts import RANK, Verdict
from pgregress.reference.answers import (
    OTHER_VALUES,
    Answer,
    describe,
    nearly_equal,
    symptom_of,
)
from pgregress.reference.fuzz_report import attach_script
from pgregress.reference.generate.calls import CATALOG, Overload, type_probe
from pgregress.reference.generate.samples import BoundStatement
from pgregress.reference.raw_session import SessionPair, beside_the_target, connected
from pgregress.reference.servers import both_servers
from pgregress.script.output import first_line

_UNDEFINED_FUNCTION = "42883"
_FLOATS = ("real", "double precision")


class Support(StrEnum):
    AGREES = "agree"
    MISSING = "missing"
    WRONG = "wrong"
    UNTESTED = "untested"  # the target lacks the type of an argument


@dataclass(frozen=True, slots=True)
class OverloadResult:
    overload: Overload
    standing: Support
    difference: Difference | None = None


def check_functions(plan: Plan, options: Options, reference: Options, progress: Progress) -> Run:
    checked: list[OverloadResult] = []
    reference = beside_the_target(reference)
    with both_servers(FUNCTIONS, plan, options, reference, progress) as servers:
        report = servers.report
        with connected(servers) as sessions:
            overloads = _overloads(sessions)
            test = PlannedTest("functions", Path())
            with servers.working_on([test]):
                progress.test_started(test)
                caller = _Caller(sessions, plan)
                for overload in overloads:
                    checked.append(caller.check(overload))
                    progress.tick()
        by_type: dict[str, list[OverloadResult]] = {}
        for each in checked:
            by_type.setdefault(each.overload.family, []).append(each)
        report.files += (_file_of(name, by_type[name], servers.folder) for name in sorted(by_type))
        if all(
            each.standing is Support.UNTESTED or not each.overload.arguments for each in checked
        ):
            report.problems.append(Problem("the target could read no argument of any function"))
        return servers.record()


def _overloads(sessions: SessionPair) -> list[Overload]:
    answer = sessions.reference.ask(BoundStatement(CATALOG))
    if not answer.succeeded:
        cause = f"cannot list the reference's functions: {first_line(answer.error)}"
        raise harness_error(cause, "the reference must be a real PostgreSQL")
    listed = sorted(Overload.from_catalog([shown(c or b"") for c in row]) for row in answer.rows)
    return [each for each in listed if each.buildable]


class _Caller:
    def __init__(self, sessions: SessionPair, plan: Plan) -> None:
        self._sessions = sessions
        self._internal = plan.internal
        self._type_failure = cache(self._probe)

    def check(self, overload: Overload) -> OverloadResult:
        for kind in overload.concrete:
            if failure := self._type_failure(kind):
                lacking = Difference(0, 0, Verdict.NOT_RUN, message=failure, group=f"type {kind}")
                return OverloadResult(
                    overload, Support.UNTESTED, replace(lacking, sql=overload.calls()[0])
                )
        differences = []
        has_answered = False
        for sql in overload.calls():
            reference, target = self._sessions.ask(BoundStatement(sql))
            symptom = (
                None if reference.fault else symptom_of(sql, reference, target, self._internal)
            )
            if symptom and symptom.text == OTHER_VALUES and overload.result in _FLOATS:
                symptom = None if nearly_equal(reference, target) else symptom
            if symptom:
                differences.append(describe(sql, symptom, reference, target))
                if not has_answered and _is_undefined(overload, target):
                    group = f"function {overload.signature}"
                    return OverloadResult(
                        overload, Support.MISSING, replace(differences[-1], group=group)
                    )
            has_answered |= target.succeeded
            if target.fault:  # the next call would cost another crash, or another wait
                break
        if not differences:
            return OverloadResult(overload, Support.AGREES)
        worst = min(differences, key=lambda each: RANK[each.verdict])
        return OverloadResult(overload, Support.WRONG, replace(worst, group=overload.signature))

    def _probe(self, kind: str) -> str:
        reference, target = self._sessions.ask(BoundStatement(type_probe(kind)))
        if not reference.succeeded:  # it may have been built without XML, say
            return f"the reference cannot read a value of type {kind}"
        return "" if target.succeeded else f"the target cannot read a value of type {kind}"


def _is_undefined(overload: Overload, answer: Answer) -> bool:
    """Engines with no SQLSTATEs, or with their own, tell only in words."""
    text = shown(answer.error[:1000])
    return (
        answer.sqlstate == _UNDEFINED_FUNCTION
        or missing_name(text) == overload.name
        or "no function matches" in text.lower()
    )


def _file_of(name: str, checked: list[OverloadResult], folder: Path) -> FileReport:
    """One statement stands for each overload. Nothing gates."""
    counts = Counter(each.standing.value for each in checked)
    differences = [each.difference for each in checked if each.difference]
    for line, difference in enumerate(differences, 1):
        difference.line = difference.end_line = line
    file = FileReport(
        name,
        Mode.DISCOVERY,
        Status.DIFFERS if differences else Status.MATCH,
        statements=len(checked),
        matched=counts[Support.AGREES],
        differences=differences,
        counts=dict(counts),
    )
    attach_script(file, [*(f"{each.sql};" for each in differences), ""], folder)
    return file
