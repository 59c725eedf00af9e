import sys

import click

from pgregress.cli.completion import complete_tests
from pgregress.cli.options import WithHeadings, run_options, selection_options
from pgregress.cli.reference_options import reference_options
from pgregress.model.options import EndpointSpec, RunOptions, Selection
from pgregress.render.console.progress import progress_display


@click.command("compare", cls=WithHeadings)
@click.argument("tests", nargs=-1, metavar="[TEST]...", shell_complete=complete_tests)
@selection_options
@reference_options
@run_options
def command(selection: Selection, reference: EndpointSpec, options: RunOptions) -> None:
    """Run SQL files on the target and a reference server; no expected files are needed.

    A TEST is a name or glob of the suite, or the path of a .sql, .slt or .test file. Errors agree
    when their SQLSTATEs do, and rows may come in any order that the query allows.
    """
    from pgregress.reference.compare import compare, plan_comparison
    from pgregress.render.console.terminal import print_outcome

    progress = progress_display()
    run = compare(plan_comparison(selection, progress), options, reference, progress)
    print_outcome(run.report, run.folder)
    sys.exit(run.report.exit_code)
