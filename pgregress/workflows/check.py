"""Validates a suite, with no server."""

from dataclasses import dataclass

from pgregress.model.errors import Problem
from pgregress.model.options import Selection
from pgregress.model.progress import Progress
from pgregress.suite import checks
from pgregress.suite.choosing import refuse_empty
from pgregress.suite.opening import Suite, open_suite


@dataclass(frozen=True, slots=True)
class Checked:
    suite: Suite
    problems: list[Problem]
    remarks: list[Problem]


def check(selection: Selection, progress: Progress) -> Checked:
    suite = open_suite(selection, progress)
    problems = checks.all_problems(suite)
    if not problems:
        refuse_empty(suite, suite.campaign.entries)
    return Checked(suite, problems, checks.remarks(suite))
