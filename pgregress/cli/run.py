"""This module has the `run` and `gate` commands."""

import sys
from collections.abc import Callable, Sequence
from functools import partial

import click

from pgregress.cli.completion import complete_tests
from pgregress.cli.options import (
    RunCommand,
    allow_failure_option,
    flag,
    gate_options,
    run_options,
    selection_options,
    slowest_option,
)
from pgregress.engine.executor import execute, raise_if_interrupted
from pgregress.model.errors import raise_problems
from pgregress.model.options import Options, Selection
from pgregress.model.plan import Plan
from pgregress.model.policy import GATE, RUN, Policy
from pgregress.model.progress import Progress
from pgregress.render.console.matrix import matrix_table
from pgregress.render.console.progress import progress_display
from pgregress.render.console.summary import print_outcome
from pgregress.render.style import echo, paint, rule, terminal_width
from pgregress.suite.checks import all_problems
from pgregress.suite.loader import open_suite
from pgregress.suite.planning import plan_gate, plan_run
from pgregress.workflows.matrix import (
    allowed_to_fail,
    conclude_matrix,
    for_first_leg,
    is_matrix,
    legs_of,
    plan_for_leg,
    run_leg,
)


@click.command("run", cls=RunCommand)
@click.argument("tests", nargs=-1, metavar="[TEST]...", shell_complete=complete_tests)
@selection_options
@click.option("--failed", is_flag=True, help="Run the tests that failed or differed last time.")
@click.option("--watch", is_flag=True, help="Keep running, and rerun tests when files change.")
@flag(
    "--repeat",
    type=click.IntRange(1),
    default=1,
    metavar="N",
    help="Run N times, and list the flaky statements.",
)
@run_options
@allow_failure_option
@slowest_option
def run_command(
    selection: Selection,
    options: Options,
    failed: bool,
    watch: bool,
    repeat: int,
    allow_failure: tuple[str, ...],
    slowest: int,
) -> None:
    """Run tests, and compare their output with the expected files, statement by statement.

    A TEST is a name, a path or a glob. The tests that it requires run first. With no TEST, all
    tests run except those that the campaign marks as backlog or out-of-scope.
    """
    progress, chosen = progress_display(), selection
    plan = plan_run(for_first_leg(selection), progress)
    if failed:
        from pgregress.workflows.past_runs import only_failed  # A plain run does without it.

        chosen = only_failed(selection, plan)
        plan = plan_run(for_first_leg(chosen), progress)
    if not watch and repeat == 1:
        plan_leg = partial(plan_for_leg, partial(plan_run, progress=progress), chosen)
        sys.exit(_run_plan(plan, plan_leg, options, progress, RUN, allow_failure, slowest))
    if is_matrix(options, allow_failure):
        raise click.UsageError("--watch and --repeat take one version, and no --allow-failure")
    from pgregress.cli.rounds import run_in_rounds  # A plain run does without it.

    sys.exit(run_in_rounds(selection, plan, options, progress, repeat, watch, slowest))


@click.command("gate", cls=RunCommand)
@gate_options
@run_options
@allow_failure_option
@slowest_option
def gate_command(
    selection: Selection, options: Options, allow_failure: tuple[str, ...], slowest: int
) -> None:
    """Check the campaign, then run only what is required to pass. Use this in CI.

    Strict tests must match in full. Other tests must match in their slices, the line ranges that
    `pgregress admit` records.
    """
    progress = progress_display()

    def checked_plan(selection: Selection) -> Plan:
        suite = open_suite(selection, progress)
        raise_problems(all_problems(suite))
        return plan_gate(suite, selection)

    plan = checked_plan(for_first_leg(selection))
    plan_leg = partial(plan_for_leg, checked_plan, selection)
    sys.exit(_run_plan(plan, plan_leg, options, progress, GATE, allow_failure, slowest))


def _run_plan(
    plan: Plan,
    plan_leg: Callable[[str], Plan],
    options: Options,
    progress: Progress,
    policy: Policy,
    allow_failure: Sequence[str],
    slowest: int,
) -> int:
    """Run the plan once, or on each version that --pg names, and return the exit code."""
    if not is_matrix(options, allow_failure):
        run = execute(plan, options, progress, policy)
        print_outcome(run.report, run.folder, slowest)
        return run.report.exit_code
    legs = legs_of(options)
    allowed = allowed_to_fail(legs, allow_failure)
    runs = {}
    for leg in legs:
        echo(rule(paint(f"PostgreSQL {leg}", "bold"), terminal_width()))
        run = runs[leg] = run_leg(plan, plan_leg, options, progress, policy, leg)
        print_outcome(run.report, run.folder, slowest)
        echo()
        raise_if_interrupted(run.report)
    echo(matrix_table({leg: run.report for leg, run in runs.items()}, allowed))
    return conclude_matrix(plan, runs, allowed)
