"""Joins the runs of a plan's shards into a run of its own."""

import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pgregress.engine.finish import record_run
from pgregress.model.errors import harness_error
from pgregress.model.report import FileReport, Report
from pgregress.runs.folder import DIFFS, RESULTS, find_run, new_run
from pgregress.runs.merge import merge_reports
from pgregress.runs.report_file import load_report

_HEADER = re.compile(rb"^(--- .*\n\+\+\+ .*/(results/.*)\n)(?=@@ )", re.MULTILINE)


def merge_runs(root: Path, names: Sequence[str], out: Path | None) -> tuple[Report, Path]:
    folders = [find_run(root, name) for name in names]
    if out in folders:
        raise harness_error("--out is one of the runs to merge", "give it a new folder", out)
    merged = merge_reports({folder: load_report(folder) for folder in folders})
    report = replace(merged.report, suite=replace(merged.report.suite, root=str(root)))
    shard_diffs = {folder: _file_diffs(folder) for folder in folders}
    with new_run(root, out) as folder:
        diffs = []
        for file, source in zip(report.files, merged.sources, strict=True):
            file.result_file = _copy_result(file, source, folder)
            if file.result_file:
                diffs.append(shard_diffs[source].get(os.fsencode(file.result_file), b""))
        record_run(report, folder, b"".join(diffs))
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


def _file_diffs(folder: Path) -> dict[bytes, bytes]:
    """A shard's regression.diffs, by result file."""
    path = folder / DIFFS
    parts = _HEADER.split(path.read_bytes()) if path.is_file() else []
    triples = zip(parts[1::3], parts[2::3], parts[3::3], strict=True)
    return {result: header + hunks for header, result, hunks in triples}
