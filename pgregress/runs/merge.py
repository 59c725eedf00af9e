"""This module joins the runs of a plan's shards into one run."""

import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from pgregress.judge.gating import conclude
from pgregress.model.errors import HarnessError, Problem, harness_error
from pgregress.model.report import FileReport, Report
from pgregress.runs.folder import (
    DIFFS,
    RESULTS,
    find_run,
    invalidating,
    load_report,
    mark_latest,
    new_run,
    write_reports,
)

T = TypeVar("T")

_SAME_PLAN = "give every shard the same files, command and flags, --shard aside"


def merge_reports(shards: Mapping[Path, Report]) -> tuple[Report, list[Path]]:
    """Join reports, given by folder. Also return the folder that each result was taken from."""
    if problems := list(_mismatches(shards)) or list(_gaps(shards)):
        raise HarnessError(*problems)
    folders = sorted(shards, key=lambda folder: shards[folder].suite.shard or ())
    reports = [shards[folder] for folder in folders]

    copies: dict[object, list[tuple[Path, FileReport]]] = {}
    for folder in folders:
        for file in shards[folder].files:
            copies.setdefault(file.key, []).append((folder, file))
    order = {name: index for index, name in enumerate(reports[0].suite.whole)}
    kept = sorted(map(_worst, copies.values()), key=lambda pair: order.get(pair[1].name, -1))

    endpoints = [each.endpoint for each in reports]
    report = replace(
        reports[0],
        started=min(each.started for each in reports),
        seconds=max(each.seconds for each in reports),
        suite=replace(reports[0].suite, shard=None, whole=[], digest=""),
        endpoint=replace(
            endpoints[0],
            applied_with_set=sorted(_union(each.applied_with_set for each in endpoints)),
            not_applied=sorted(_union(each.not_applied for each in endpoints)),
        ),
        migrations=max(reports, key=lambda each: bool(each.migration_error)).migrations,
        stopped_by=next(filter(None, (each.stopped_by for each in reports)), None),
        kept=None,
        problems=_union(each.problems for each in reports),
        warnings=_union(each.warnings for each in reports),
        files=[file for _, file in kept],
    )
    conclude(report)
    report.exit_code = max(each.exit_code for each in (report, *reports))
    return report, [folder for folder, _ in kept]


def _union(lists: Iterable[Iterable[T]]) -> list[T]:
    return list(dict.fromkeys(chain(*lists)))


def _worst(copies: list[tuple[Path, FileReport]]) -> tuple[Path, FileReport]:
    """Return one result for a prerequisite that ran in several shards, with all its failures."""
    folder, file = min(
        copies,
        key=lambda pair: (pair[1].passed, pair[1].finished, pair[1].matched, not pair[1].selected),
    )
    files = [each for _, each in copies]
    notes = []
    if any(_outcome(each) != _outcome(file) for each in files):
        notes.append(f"it ran in {len(copies)} shards with unlike results; the worst is kept")
    kept = {each.line for each in file.differences}
    elsewhere = [
        f"{file.name}:{each.line} failed in another shard: {each.verdict}"
        for other in files
        for each in other.differences
        if each.gates and each.line not in kept
    ]
    failed = {each.id for other in files for each in other.slices if not each.passed}
    return folder, replace(
        file,
        selected=any(each.selected for each in files),
        prerequisite=any(each.prerequisite for each in files),
        slices=[replace(each, passed=each.id not in failed) for each in file.slices],
        failures=_union([*(each.failures for each in files), elsewhere]),
        notes=file.notes + notes,
    )


def _outcome(file: FileReport) -> object:
    return file.status, [(each.line, each.verdict) for each in file.differences]


def _mismatches(shards: Mapping[Path, Report]) -> Iterator[Problem]:
    first_folder, first = next(iter(shards.items()))
    included: dict[str, str] = {}
    for folder, report in shards.items():
        for path, digest in (each for file in report.files for each in file.includes.items()):
            if included.setdefault(path, digest) != digest:
                cause = f"its {path} is not that of the other shards"
                yield Problem(cause, _SAME_PLAN, str(folder))
        if report.suite.shard is None:
            cause = str(report.problems[0]) if report.problems else "it was not run with --shard"
            yield Problem(f"this run is no shard: {cause}", file=str(folder))
        elif first.suite.shard and _plan(report) != _plan(first):
            yield Problem(f"its plan is not that of {first_folder}", _SAME_PLAN, str(folder))
        elif first.suite.shard and report.endpoint.major != first.endpoint.major:
            cause = f"it ran on another server version than {first_folder}"
            yield Problem(cause, "merge the shards of each version by themselves", str(folder))


def _plan(report: Report) -> object:
    suite = report.suite
    return suite.digest, suite.whole, suite.shard and suite.shard[1], report.command


def _gaps(shards: Mapping[Path, Report]) -> Iterator[Problem]:
    numbers = [report.suite.shard for report in shards.values() if report.suite.shard]
    count, given = numbers[0][1], Counter(index for index, _ in numbers)
    for index in range(1, count + 1):
        if not given[index]:
            yield Problem(f"shard {index}/{count} is missing", "name the run of every shard")
        elif given[index] > 1:
            yield Problem(f"shard {index}/{count} is given {given[index]} times", "keep one")
    present = {file.name for report in shards.values() for file in report.files}
    if absent := [name for name in next(iter(shards.values())).suite.whole if name not in present]:
        yield Problem(f"no shard holds these tests: {', '.join(absent)}")


def merge_runs(root: Path, names: Sequence[str], out: Path | None) -> tuple[Report, Path]:
    """Write the merged run, in `out` if that is given, and return its report and folder."""
    for name in names:  # This comes first, as any other error empties the runs in `out`.
        folder = Path(name).resolve()
        with suppress(HarnessError):
            folder = find_run(root, name)
        if folder == out or (folder.parent == out and folder.match("pg*")):
            raise harness_error("--out is one of the runs to merge", "give it a new folder", out)
    with invalidating(out):
        folders = [find_run(root, name) for name in names]
        report, sources = merge_reports({folder: load_report(folder) for folder in folders})
    report.suite.root = str(root)
    kept = {each: (each / DIFFS).read_bytes() for each in folders if (each / DIFFS).is_file()}
    with new_run(root, out) as folder:
        diffs = bytearray()
        for file, source in zip(report.files, sources, strict=True):
            file.result_file, start = _copy_result(file, source, folder), len(diffs)
            diffs += kept.get(source, b"")[slice(*file.diff_span)]
            file.diff_span = start, len(diffs)
        write_reports(report, folder, bytes(diffs))
        mark_latest(root, folder)
    return report, folder


def _copy_result(file: FileReport, source: Path, folder: Path) -> str | None:
    """Copy a test's output and return its name. A CI job may have kept only report.json."""
    name = file.result_file or ""
    is_inside = name.startswith(f"{RESULTS}/") and ".." not in name.split("/")
    if not (is_inside and (source / name).is_file()):
        return None
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source / name, folder / name)
    return name
