"""The per-commit check."""

from pgregress.model.options import RunOptions, Selection
from pgregress.model.progress import Progress
from pgregress.suite import checks
from pgregress.suite.opening import open_suite
from pgregress.suite.planning import plan_gate
from pgregress.workflows.outcome import Run
from pgregress.workflows.run import execute


def gate(selection: Selection, options: RunOptions, progress: Progress) -> Run:
    suite = open_suite(selection, progress)
    checks.refuse(checks.all_problems(suite))
    return execute(plan_gate(suite, selection), options, progress, command="gate")
