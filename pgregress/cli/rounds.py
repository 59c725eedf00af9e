"""This module prints the rounds of `run --repeat` and `run --watch`."""

from dataclasses import replace
from pathlib import Path

from pgregress.cli.messages import print_problems
from pgregress.engine.executor import execute
from pgregress.engine.finish import Run
from pgregress.model.errors import Problem
from pgregress.model.options import Options, Selection
from pgregress.model.plan import Plan
from pgregress.model.policy import RUN
from pgregress.model.progress import Progress
from pgregress.model.report import Report
from pgregress.render import words
from pgregress.render.console.terminal import print_outcome
from pgregress.render.style import echo, paint, rule, terminal_width
from pgregress.render.words import nearby, some
from pgregress.server.base import Server
from pgregress.workflows.repeat import repeat
from pgregress.workflows.watch import watch


def rerun(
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
        outcome = (
            paint(f"failed in {some(failed)}", "red")
            if failed
            else paint(words.outcome(report), "green")
        )
        echo(("\n" if number == 1 else "") + f"run {number} of {times} {outcome}")

    def once(plan: Plan, server: Server | None = None) -> Run:
        if times > 1:
            run = repeat(plan, options, progress, times, print_round, policy, server)
        else:
            run = execute(plan, options, progress, policy, server)
        print_outcome(run.report, run.folder, slowest)
        return run

    if watching:
        return watch(selection, first, options, progress, once, _Watcher())
    return once(first).report.exit_code


class _Watcher:
    def waiting(self) -> None:
        echo(paint("\nWatching for changes; Ctrl-C stops.", "dim"))

    def changed(self, paths: list[Path]) -> None:
        title = f"Changed: {some([nearby(path) for path in paths], 3)}"
        echo(f"\n{rule(paint(title, 'bold'), terminal_width())}")

    def failed(self, problems: tuple[Problem, ...]) -> None:
        print_problems("error", problems)
