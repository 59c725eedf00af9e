"""`run` and `gate` on several versions."""

from collections.abc import Sequence

from pgregress.model.options import RunOptions
from pgregress.model.plan import Plan
from pgregress.model.progress import Progress
from pgregress.render.console.matrix import matrix_table
from pgregress.render.console.terminal import print_outcome
from pgregress.render.style import echo, paint, rule, terminal_width
from pgregress.workflows.matrix import allowed_to_fail, conclude_matrix, legs_of, run_leg
from pgregress.workflows.run import raise_if_interrupted


def run_matrix(
    plan: Plan,
    options: RunOptions,
    progress: Progress,
    command: str,
    allow_failure: Sequence[str],
    slowest: int,
) -> int:
    """Returns the exit code."""
    legs = legs_of(options)
    allowed = allowed_to_fail(legs, allow_failure)
    runs = {}
    for leg in legs:
        echo(rule(paint(f"PostgreSQL {leg}", "bold"), terminal_width()))
        run = runs[leg] = run_leg(plan, options, progress, command, leg)
        print_outcome(run.report, run.folder, slowest)
        echo()
        raise_if_interrupted(run.report)
    echo(matrix_table({leg: run.report for leg, run in runs.items()}, allowed))
    return conclude_matrix(plan, runs, allowed)
