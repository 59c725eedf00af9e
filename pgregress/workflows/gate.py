"""The per-commit check."""

from pgregress.model.options import Selection
from pgregress.model.plan import Plan
from pgregress.model.progress import Progress
from pgregress.suite import checks
from pgregress.suite.opening import open_suite
from pgregress.suite.planning import plan_gate


def checked_plan(selection: Selection, progress: Progress) -> Plan:
    """What gates, once the whole campaign has been found sound."""
    suite = open_suite(selection, progress)
    checks.refuse(checks.all_problems(suite))
    return plan_gate(suite, selection)
