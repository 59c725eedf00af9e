import sys

import click

from pgregress.cli.options import WithHeadings, run_options, suite_options
from pgregress.cli.reference_options import reference_options
from pgregress.model.options import EndpointSpec, RunOptions, Selection
from pgregress.render.console.progress import progress_display


@click.command("functions", cls=WithHeadings)
@suite_options
@reference_options
@run_options
def command(selection: Selection, reference: EndpointSpec, options: RunOptions) -> None:
    """Call the reference's immutable built-in functions on both servers.

    Lists the missing and the wrong, with counts by type. It does not gate.
    """
    from pgregress.reference.functions import check_functions
    from pgregress.reference.servers import plan_with_no_tests
    from pgregress.render.console.reference import print_functions

    progress = progress_display()
    run = check_functions(plan_with_no_tests(selection, progress), options, reference, progress)
    print_functions(run.report, run.folder)
    sys.exit(run.report.exit_code)
