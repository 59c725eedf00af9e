import click

from pgregress.cli.completion import complete_results
from pgregress.cli.options import past_run_options
from pgregress.model.options import Selection
from pgregress.model.report import Difference
from pgregress.render.console.file import file_view
from pgregress.render.console.statement import matching_view, statement_view
from pgregress.render.style import echo, terminal_width
from pgregress.workflows.past_runs import open_run
from pgregress.workflows.show import files_named, statements_at


@click.command()
@click.argument("target", metavar="TEST[:LINE]", shell_complete=complete_results)
@click.option("-y", "--side-by-side", "beside", is_flag=True, help="Put expected beside actual.")
@past_run_options
def command(target: str, beside: bool, selection: Selection, run_name: str | None) -> None:
    """Show a file's differences in a run, or the statement at a line, matching or not.

    LINE is any line of the statement, or a range such as 210-240.
    """
    run = open_run(selection, run_name)
    files, lines = files_named(run.report, target)
    width = terminal_width()
    if lines is None:
        echo("\n\n".join(file_view(file, width, beside) for file in files))
        return
    views = []
    for file, statement in statements_at(run.report, run.folder, files, lines):
        if isinstance(statement, Difference):
            views.append(statement_view(file, statement, width, beside=beside))
        else:
            lines_of = statement.line, statement.end_line
            views.append(matching_view(file, lines_of, statement.sql, statement.output, width))
    echo("\n\n".join(views))
