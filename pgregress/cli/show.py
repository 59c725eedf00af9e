"""pgregress show"""

from pathlib import Path

import click

from pgregress.cli.completion import complete_results
from pgregress.cli.options import run_choice
from pgregress.model.report import Difference
from pgregress.render.file import file_view
from pgregress.render.statement import matching_view, statement_view
from pgregress.render.style import echo, terminal_width
from pgregress.runs.folder import find_run
from pgregress.runs.report_file import load_report
from pgregress.workflows.show import files_named, statements_at


@click.command()
@click.argument("target", metavar="TEST[:LINE]", shell_complete=complete_results)
@run_choice
@click.option("-y", "--side-by-side", "beside", is_flag=True, help="Put expected beside actual.")
def command(target: str, run_name: str | None, beside: bool) -> None:
    """Show a file's differences in a run, or the statement at a line, matching or not.

    LINE is any line of the statement, or a range such as 210-240.
    """
    folder = find_run(Path.cwd(), run_name)
    report = load_report(folder)
    files, lines = files_named(report, target)
    width = terminal_width()
    if lines is None:
        echo("\n\n".join(file_view(file, width, beside) for file in files))
        return
    views = []
    for file, statement in statements_at(report, folder, files, lines):
        if isinstance(statement, Difference):
            views.append(statement_view(file, statement, width, beside=beside))
        else:
            lines_of = statement.line, statement.end_line
            views.append(matching_view(file, lines_of, statement.sql, statement.output, width))
    echo("\n\n".join(views))
