import sys

import click

from pgregress.cli.completion import complete_tests
from pgregress.cli.options import (
    WithHeadings,
    allow_failure_option,
    flag,
    is_matrix,
    run_options,
    selection_options,
    slowest_option,
)
from pgregress.model.options import RunOptions, Selection
from pgregress.render.console.progress import progress_display
from pgregress.suite.planning import plan_run
from pgregress.workflows.run import execute


@click.command("run", cls=WithHeadings)
@click.argument("tests", nargs=-1, metavar="[TEST]...", shell_complete=complete_tests)
@selection_options
@click.option("--failed", is_flag=True, help="Only the files that failed or differed last time.")
@click.option("--watch", is_flag=True, help="Stay, and rerun the tests whose files change.")
@flag(
    "--repeat",
    type=click.IntRange(1),
    default=1,
    metavar="N",
    help="Run N times, and name the flaky statements.",
)
@run_options
@allow_failure_option
@slowest_option
def command(
    selection: Selection,
    options: RunOptions,
    failed: bool,
    watch: bool,
    repeat: int,
    allow_failure: tuple[str, ...],
    slowest: int,
) -> None:
    """Run tests, by name or glob, with their prerequisites.

    With no name, every strict and discovery file runs.
    """
    progress = progress_display()
    plan = plan_run(selection, progress)
    if failed:
        from pgregress.workflows.run import only_failed

        plan = plan_run(only_failed(selection, plan), progress)
    if is_matrix(options, allow_failure):
        from pgregress.cli.matrix import run_matrix

        if watch or repeat > 1:
            raise click.UsageError("--watch and --repeat take one version, and no --allow-failure")
        sys.exit(run_matrix(plan, options, progress, "run", allow_failure, slowest))
    if watch or repeat > 1:
        from pgregress.cli.rerunning import rerun

        sys.exit(rerun(selection, plan, options, progress, repeat, watch, slowest))
    run = execute(plan, options, progress)

    from pgregress.render.console.terminal import print_outcome

    print_outcome(run.report, run.folder, slowest)
    sys.exit(run.report.exit_code)
