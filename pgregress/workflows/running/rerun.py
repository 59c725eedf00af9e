"""Narrows a selection to what went wrong last time."""

from dataclasses import replace

from pgregress.model.errors import harness_error
from pgregress.model.options import Selection
from pgregress.model.plan import Plan
from pgregress.model.report import FileReport, Status
from pgregress.runs.folder import find_run
from pgregress.runs.report_file import load_report


def only_failed(selection: Selection, plan: Plan) -> Selection:
    """`plan` is the plan for the whole `selection`."""
    report = load_report(find_run(plan.root))
    if report.command not in ("run", "gate") or report.suite.directory != str(plan.suite_dir):
        raise harness_error(
            f"the last run was `{report.command}` on {report.suite.directory}",
            "run this suite once without --failed",
        )
    failed = {file.name for file in report.files if _went_wrong(file)}
    names = tuple(test.name for test in plan.tests() if test.selected and test.name in failed)
    if not names:
        raise harness_error("--failed selects nothing: none of these tests failed in the last run")
    return replace(selection, tests=names, shard=None)


def _went_wrong(file: FileReport) -> bool:
    return not file.passed or (not file.gates and file.status is not Status.MATCH)
