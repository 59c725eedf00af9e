"""Joins the runs of a plan's shards into a run of its own."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pgregress.model.errors import HarnessError, harness_error
from pgregress.model.report import FileReport, Report
from pgregress.runs.folder import (
    DIFFS,
    RESULTS,
    find_run,
    invalidate,
    mark_latest,
    new_run,
    write_reports,
)
from pgregress.runs.merge import merge_reports
from pgregress.runs.report_file import load_report


def merge_runs(root: Path, names: Sequence[str], out: Path | None) -> tuple[Report, Path]:
    try:
        folders = [find_run(root, name) for name in names]
        if out in folders:
            raise harness_error("--out is one of the runs to merge", "give it a new folder", out)
        merged = merge_reports({folder: load_report(folder) for folder in folders})
    except HarnessError as error:
        if out and out not in (Path(name).resolve() for name in names):
            invalidate(out, error.problems)
        raise
    report = replace(merged.report, suite=replace(merged.report.suite, root=str(root)))
    kept = {each: (each / DIFFS).read_bytes() for each in folders if (each / DIFFS).is_file()}
    with new_run(root, out) as folder:
        diffs = bytearray()
        for file, source in zip(report.files, merged.sources, strict=True):
            file.result_file, start = _copy_result(file, source, folder), len(diffs)
            diffs += kept.get(source, b"")[slice(*file.diff_span)]
            file.diff_span = start, len(diffs)
        write_reports(report, folder, bytes(diffs))
        mark_latest(root, folder)
    return report, folder


def _copy_result(file: FileReport, source: Path, folder: Path) -> str | None:
    """A CI job may have kept report.json alone."""
    name = file.result_file or ""
    if not (name.startswith(f"{RESULTS}/") and ".." not in name.split("/")):
        return None
    if not (source / name).is_file():
        return None
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source / name, folder / name)
    return name
