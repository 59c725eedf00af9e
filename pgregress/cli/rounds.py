"""This module runs and prints the rounds of `run --repeat` and `run --watch`."""

from contextlib import ExitStack, suppress

from msgspec.structs import replace

from pgregress.cli.messages import print_problems
from pgregress.engine.executor import execute
from pgregress.engine.finish import Run
from pgregress.host.exceptions import problems_of
from pgregress.model.errors import INTERRUPTED, HarnessError
from pgregress.model.options import Options, Selection
from pgregress.model.plan import Plan
from pgregress.model.policy import RUN
from pgregress.model.progress import Progress
from pgregress.model.report import Report
from pgregress.render.console.summary import print_outcome
from pgregress.render.style import echo, paint, rule, terminal_width
from pgregress.render.words import nearby, outcome, some
from pgregress.server.base import Server
from pgregress.suite.planning import plan_run
from pgregress.workflows.repeat import repeat
from pgregress.workflows.watch import ReusedServer, Watcher


def run_in_rounds(
    selection: Selection,
    first: Plan,
    options: Options,
    progress: Progress,
    times: int,
    watching: bool,
    slowest: int,
) -> int:
    """Run the plan several times or on every change, and return the exit code."""
    policy = replace(RUN, tracks_server_reads=watching)

    def print_round(number: int, report: Report) -> None:
        failed = [file.name for file in report.files if not file.passed]
        text = f"failed in {some(failed)}" if failed else outcome(report)
        line = f"run {number} of {times} {paint(text, 'red' if failed else 'green')}"
        echo(f"\n{line}" if number == 1 else line)

    def once(plan: Plan, server: Server | None = None) -> Run:
        if times > 1:
            run = repeat(plan, options, progress, times, print_round, policy, server)
        else:
            run = execute(plan, options, progress, policy, server)
        print_outcome(run.report, run.folder, slowest)
        return run

    if not watching:
        return once(first).report.exit_code
    with ExitStack() as stack:
        server, watcher = ReusedServer(stack, options, progress), Watcher(selection, first, options)
        report = watcher.learn_from(once(first, server.for_plan(first)))
        with suppress(KeyboardInterrupt):
            while INTERRUPTED not in report.problems:
                echo(paint("\nWatching for changes; Ctrl-C stops.", "dim"))
                try:
                    changed, affected = watcher.wait(progress)
                    title = f"Changed: {some([nearby(path) for path in changed], 3)}"
                    echo(f"\n{rule(paint(title, 'bold'), terminal_width())}")
                    plan = plan_run(affected, progress)
                    # After exit code 2, the server may be past recovery.
                    if report.exit_code == 2 or watcher.concerns_server(changed):
                        server.close()
                    report = watcher.learn_from(once(plan, server.for_plan(plan)))
                except (HarnessError, OSError) as error:
                    report = Report(exit_code=2, problems=[*problems_of(error)])
                    print_problems("error", report.problems)
    return report.exit_code
