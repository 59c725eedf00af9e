"""Writes a finished run's reports into its folder."""

from pathlib import Path

from pgregress.model.report import Report
from pgregress.render.junit import junit_xml
from pgregress.render.markdown import summary_markdown
from pgregress.runs.folder import DIFFS, JUNIT, SUMMARY, mark_latest
from pgregress.runs.report_file import save_report, write_whole


def record_run(report: Report, folder: Path, diffs: bytes, latest: bool = True) -> None:
    save_report(report, folder)
    write_whole(folder / DIFFS, diffs)
    write_whole(folder / SUMMARY, summary_markdown(report))
    write_whole(folder / JUNIT, junit_xml(report))
    if latest:
        mark_latest(Path(report.suite.root), folder)
