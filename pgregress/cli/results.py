"""These commands read a run that has ended: `show` and `report`."""

import sys
from collections.abc import Iterator
from pathlib import Path

import click

from pgregress.cli.completion import complete_results
from pgregress.cli.options import NEW_PATH, Command, past_run_options, slowest_option
from pgregress.model.errors import harness_error
from pgregress.model.lines import LineSet
from pgregress.model.options import Selection
from pgregress.model.report import Difference, FileReport, Report
from pgregress.model.text import shown
from pgregress.render import words
from pgregress.render.ci_formats import junit_xml, tap
from pgregress.render.comparison import RunComparison
from pgregress.render.console.file import file_view
from pgregress.render.console.groups import all_groups_view, group_view
from pgregress.render.console.summary import summary_view
from pgregress.render.console.timeline import timeline_view, with_timeline
from pgregress.render.console.trends import changes_view
from pgregress.render.escape import for_terminal
from pgregress.render.markdown import summary_markdown
from pgregress.render.statement import matching_view, statement_view
from pgregress.render.style import echo, terminal_width
from pgregress.runs.folder import HTML, report_json
from pgregress.runs.merge import merge_runs
from pgregress.workflows.past_runs import (
    PastRun,
    files_named,
    group_named,
    open_run,
    record_durations,
    runs_root,
    statements_at,
    timelines_at,
)


@click.command("show")
@click.argument("target", metavar="[TEST[:LINE]]", required=False, shell_complete=complete_results)
@click.option(
    "--group",
    is_flag=False,
    flag_value="",
    metavar="[NAME]",
    help="List the statements in one of the summary's groups. Without NAME, list the groups.",
)
@click.option("-y", "--side-by-side", "beside", is_flag=True, help="Put expected beside actual.")
@past_run_options
def show_command(
    target: str | None, group: str | None, beside: bool, selection: Selection, run_name: str | None
) -> None:
    """Show a test's differences, one statement, or one of the summary's groups, from the last run.

    LINE is any line of the statement, matching or not, or a range such as 210-240.
    """
    if (target is None) == (group is None):
        raise click.UsageError("name either a TEST or a --group; quote a name that has spaces")
    run, width = open_run(selection, run_name), terminal_width()
    if target is None:
        report = run.report
        echo(
            group_view(report, group_named(report, group), width, beside)
            if group
            else all_groups_view(report)
        )
        return
    files, lines = files_named(run.report, target)
    if lines is None:
        views = [file_view(file, width, beside, timelines_at(run, file)) for file in files]
    else:
        views = [view for file in files for view in _views_at(run, file, lines, width, beside)]
    if not views:
        fix = "name any line within a statement; comments and inactive branches are in none"
        raise harness_error(f"no statement of {files[0].name} ran at line {lines}", fix)
    echo("\n\n".join(views))


def _views_at(
    run: PastRun, file: FileReport, lines: LineSet, width: int, beside: bool
) -> Iterator[str]:
    timelines = timelines_at(run, file, lines)
    for each in statements_at(run, file, lines):
        if isinstance(each, Difference):
            view = statement_view(file, each, width, beside=beside)
            yield with_timeline(view, each, timelines, width)
        elif timeline := timelines.get(each.line):
            view = matching_view(file, each[:2], shown(each.sql), "", width)
            yield f"{view}\n\n{timeline_view(timeline, width)}"
        else:
            yield matching_view(file, each[:2], shown(each.sql), shown(each.output), width)


_STDOUT = "-"
_FORMATS = {
    "html": f"Write one HTML page.  [default: the run's {HTML}]",
    "junit": "Write JUnit XML.",
    "tap": "Write TAP.",
    "markdown": "Write a Markdown summary for a pull request.",
    "json": "Write report.json.",
}


def _format_options(command: Command) -> Command:
    for name, text in reversed(_FORMATS.items()):
        flag = click.option(f"--{name}", is_flag=False, flag_value="", metavar="[FILE]", help=text)
        command = flag(command)
    return command


@click.command("report")
@click.argument("runs", nargs=-1, metavar="[RUN]...")
@past_run_options
@slowest_option
@_format_options
@click.option("--against", metavar="RUN", help="List regressions and progress since that run.")
@click.option("--durations", is_flag=True, help="Save each test's time, to balance --shard.")
@click.option("--merge", is_flag=True, help="Merge the RUNs that --shard made into one run.")
@click.option("--out", type=NEW_PATH, metavar="DIR", help="Write the merged run to DIR.")
def report_command(
    runs: tuple[str, ...],
    selection: Selection,
    run_name: str | None,
    slowest: int,
    against: str | None,
    durations: bool,
    merge: bool,
    out: Path | None,
    **formats: str | None,
) -> None:
    """Print a run's summary, write it in another format, or compare or merge runs.

    Without FILE, each format but HTML goes to standard output. The exit code is 0 even if the run
    failed, except with --merge.
    """
    targets = {name: file for name, file in formats.items() if file is not None}
    printed = [
        name for name, file in targets.items() if file == _STDOUT or not (file or name == "html")
    ]
    prints_changes = bool(against) and not {"markdown", "html"}.intersection(printed)
    if len(printed) + prints_changes > 1:
        raise click.UsageError(f"only one output can be printed; give --{printed[-1]} a FILE")
    report, folder = _chosen_run(runs, selection, run_name, merge, out)

    comparison = None
    if against:
        comparison = RunComparison(open_run(selection, against).report, report, against)
    if comparison and prints_changes:
        echo(changes_view(comparison))
    elif not (targets or durations) or (merge and not printed):
        echo(summary_view(report, folder, slowest))
    for name, file in targets.items():
        content = _rendered(name, report, slowest, comparison).encode()
        if name in printed:
            sys.stdout.buffer.write(content)
        else:
            path = Path(file) if file else folder / HTML
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            echo(f"Wrote {for_terminal(words.nearby(path))}", err=bool(printed))
    if durations:
        written = record_durations(report, selection)
        echo(f"Wrote {for_terminal(words.nearby(written))}", err=bool(printed))
    if merge:
        sys.exit(report.exit_code)


def _chosen_run(
    runs: tuple[str, ...], selection: Selection, run_name: str | None, merge: bool, out: Path | None
) -> tuple[Report, Path]:
    if merge:
        if run_name or not runs:
            raise click.UsageError("--merge takes the shards' runs as arguments, and no --run")
        return merge_runs(runs_root(selection), runs, out)
    if len(runs) + bool(run_name) > 1:
        raise click.UsageError("name one run, or join several with --merge")
    if out:
        raise click.UsageError("--out goes with --merge; a format takes its own FILE: --html FILE")
    run = open_run(selection, runs[0] if runs else run_name)
    return run.report, run.folder


def _rendered(name: str, report: Report, slowest: int, comparison: RunComparison | None) -> str:
    if name == "html":
        from pgregress.render.html.page import html_page  # Jinja2 is slow to import.

        return html_page(report, comparison)
    if name == "markdown":
        return summary_markdown(report, slowest, comparison)
    return {"junit": junit_xml, "tap": tap, "json": report_json}[name](report)
