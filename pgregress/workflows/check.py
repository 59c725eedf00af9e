"""Validates a suite, with no server."""

from dataclasses import dataclass

from pgregress.model.errors import Problem
from pgregress.model.options import Selection
from pgregress.model.plan import Plan
from pgregress.model.progress import Progress
from pgregress.suite import checks
from pgregress.suite.loader import Suite, open_suite
from pgregress.suite.planning import plan_gate
from pgregress.suite.selection import refuse_empty


@dataclass(frozen=True, slots=True)
class CheckResult:
    suite: Suite
    problems: list[Problem]
    remarks: list[Problem]


def check(selection: Selection, progress: Progress) -> CheckResult:
    suite = open_suite(selection, progress)
    problems = checks.all_problems(suite)
    if not problems:
        refuse_empty(suite, suite.campaign.entries)
    return CheckResult(suite, problems, checks.remarks(suite))


def checked_plan(selection: Selection, progress: Progress) -> Plan:
    """What gates, once the whole campaign has been found sound."""
    suite = open_suite(selection, progress)
    checks.raise_problems(checks.all_problems(suite))
    return plan_gate(suite, selection)
