"""Joins the reports of a plan's shards. No I/O."""

import shutil
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pgregress.judge.gating import conclude
from pgregress.model.errors import HarnessError, Problem, harness_error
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
from pgregress.runs.report_file import load_report

_SAME_PLAN = "give every shard the same files, command and flags, --shard aside"


@dataclass(frozen=True, slots=True)
class Merged:
    report: Report
    sources: list[Path]  # for each of its files, the shard that it was taken from


def merge_reports(shards: Mapping[Path, Report]) -> Merged:
    """`shards` are keyed by their folders."""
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

    report = replace(
        reports[0],
        started=min(each.started for each in reports),
        seconds=max(each.seconds for each in reports),
        suite=replace(reports[0].suite, shard=None, whole=[], digest=""),
        endpoint=replace(
            reports[0].endpoint,
            applied_with_set=sorted(
                {n for each in reports for n in each.endpoint.applied_with_set}
            ),
            not_applied=sorted({name for each in reports for name in each.endpoint.not_applied}),
        ),
        problems=list(dict.fromkeys(one for each in reports for one in each.problems)),
        warnings=list(dict.fromkeys(one for each in reports for one in each.warnings)),
        files=[file for _, file in kept],
    )
    conclude(report)
    report.exit_code = max(each.exit_code for each in (report, *reports))
    return Merged(report, [folder for folder, _ in kept])


def _worst(copies: list[tuple[Path, FileReport]]) -> tuple[Path, FileReport]:
    """A prerequisite runs in several shards. It counts once, and a failure in any of them shows."""
    folder, file = min(
        copies,
        key=lambda pair: (pair[1].passed, pair[1].finished, pair[1].matched, not pair[1].selected),
    )
    others = [each for _, each in copies if each is not file]
    notes = []
    if any(_outcome(each) != _outcome(file) for each in others):
        notes.append(f"it ran in {len(copies)} shards with unlike results; the worst is kept")
    kept = {each.line for each in file.differences}
    elsewhere = {
        f"{file.name}:{each.line} failed in another shard: {each.verdict}": None
        for other in others
        for each in other.differences
        if each.gates and each.line not in kept
    }
    failed = {each.id for other in others for each in other.slices if not each.passed}
    return folder, replace(
        file,
        selected=any(each.selected for _, each in copies),
        prerequisite=any(each.prerequisite for _, each in copies),
        slices=[
            replace(each, passed=each.passed and each.id not in failed) for each in file.slices
        ],
        failures=list(
            dict.fromkeys([*(f for _, each in copies for f in each.failures), *elsewhere])
        ),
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
                yield Problem(
                    f"its {path} is not that of the other shards", _SAME_PLAN, str(folder)
                )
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
