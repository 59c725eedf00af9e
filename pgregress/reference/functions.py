"""This module implements `functions`, which calls the built-in functions on both servers."""

from collections import Counter
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from msgspec.structs import replace

from pgregress.engine.finish import Run
from pgregress.judge.features import missing_object
from pgregress.model.errors import Problem, harness_error
from pgregress.model.options import Options, Protocol
from pgregress.model.plan import Mode, Plan, PlannedTest
from pgregress.model.policy import FUNCTIONS
from pgregress.model.progress import Progress
from pgregress.model.report import Difference, FileReport, Status
from pgregress.model.text import shown
from pgregress.model.verdicts import RANK, Verdict
from pgregress.reference.answers import OTHER_VALUES, Answer, describe, nearly_equal, symptom_of
from pgregress.reference.generate.calls import CATALOG, Overload, type_probe
from pgregress.reference.generate.samples import BoundStatement
from pgregress.reference.raw_session import SessionPair, connected
from pgregress.reference.servers import Servers, both_servers
from pgregress.script.output import first_line

_UNDEFINED_FUNCTION = "42883"
_FLOATS = ("real", "double precision")


def check_functions(plan: Plan, options: Options, reference: Options, progress: Progress) -> Run:
    # Each family of types has an item for each overload, which is None if the servers agree on it.
    families: dict[str, list[Difference | None]] = {}
    read_an_argument = False
    if options.over(plan.options).protocol is Protocol.BINARY:  # Floats are compared as numbers.
        options = replace(options, protocol=Protocol.EXTENDED)
    with both_servers(FUNCTIONS, plan, options, reference, progress) as servers:
        with connected(servers) as sessions:
            overloads, test = _overloads(sessions), PlannedTest("functions", Path())
            type_failure = cache(partial(_type_failure, sessions))
            with servers.working_on([test]):
                progress.test_started(test)
                for overload in overloads:
                    untested = _untested(overload, type_failure)
                    difference = untested or _worst_difference(overload, sessions, servers)
                    families.setdefault(overload.family, []).append(difference)
                    read_an_argument |= bool(overload.arguments) and not untested
                    progress.tick()
        for name in sorted(families):
            _add_file(servers, name, families[name])
        if not read_an_argument:
            cause = "the target could read no argument of any function"
            servers.report.problems.append(Problem(cause))
        return servers.record()


def _overloads(sessions: SessionPair) -> list[Overload]:
    answer = sessions.reference.ask(BoundStatement(CATALOG))
    if not answer.succeeded:
        cause = f"cannot list the reference's functions: {first_line(answer.error)}"
        raise harness_error(cause, "the reference must be a real PostgreSQL")
    listed = sorted(Overload.from_catalog([shown(c or b"") for c in row]) for row in answer.rows)
    return [each for each in listed if each.buildable]


def _type_failure(sessions: SessionPair, kind: str) -> str:
    """Return which server cannot read a value of this type, or "" if both can."""
    reference, target = sessions.ask(BoundStatement(type_probe(kind)))
    if not reference.succeeded:  # It may have been built without XML, for example.
        return f"the reference cannot read a value of type {kind}"
    return "" if target.succeeded else f"the target cannot read a value of type {kind}"


def _untested(overload: Overload, type_failure: Callable[[str], str]) -> Difference | None:
    """Return a `not-run` difference if a server cannot read the type of one of the arguments."""
    for kind in overload.concrete:
        if failure := type_failure(kind):
            sql = overload.calls()[0]
            return Difference(0, 0, Verdict.NOT_RUN, message=failure, group=f"type {kind}", sql=sql)
    return None


def _worst_difference(
    overload: Overload, sessions: SessionPair, servers: Servers
) -> Difference | None:
    """Make each of the overload's calls on both servers, and return the one that differs most."""
    differences, signature = [], overload.signature
    has_answered = False
    for sql in overload.calls():
        reference, target = sessions.ask(BoundStatement(sql, protocol=servers.protocol))
        symptom = symptom_of(sql, reference, target, servers.plan.internal)
        if symptom == OTHER_VALUES and overload.result in _FLOATS:
            symptom = None if nearly_equal(reference, target) else symptom
        if symptom:
            difference = describe(sql, symptom, reference, target)
            if not has_answered and _is_undefined(overload, target):
                return replace(difference, group=f"function {signature}", missing=signature)
            differences.append(replace(difference, group=signature))
        has_answered |= target.succeeded
        if target.fault:  # The next call would cost another crash, or another wait.
            break
    return min(differences, key=lambda each: RANK[each.verdict], default=None)


def _is_undefined(overload: Overload, answer: Answer) -> bool:
    """Return whether the error says that the function does not exist. Not all have a SQLSTATE."""
    text = shown(answer.error[:1000])
    missing = missing_object(text)
    return (
        answer.sqlstate == _UNDEFINED_FUNCTION
        or (missing is not None and missing.bare_name == overload.name)
        or "no function matches" in text.lower()
    )


def _add_file(servers: Servers, name: str, results: list[Difference | None]) -> None:
    """Add a report entry in which each overload counts as one statement, and nothing gates."""
    differences = [each for each in results if each]
    for line, difference in enumerate(differences, 1):
        difference.line = difference.end_line = line
    status = Status.DIFFERS if differences else Status.MATCH
    file = FileReport(name, Mode.DISCOVERY, status, differences=differences)
    file.statements, file.matched = len(results), len(results) - len(differences)
    file.counts = dict(Counter(map(_count_name, results)))
    servers.add_generated(file, [*(f"{each.sql};" for each in differences), ""])


def _count_name(difference: Difference | None) -> str:
    if not difference:
        return "agree"
    if difference.verdict is Verdict.NOT_RUN:
        return "untested"
    return "missing" if difference.missing else "wrong"
