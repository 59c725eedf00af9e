"""This module decides what a summary says, and in which order. Other modules draw it."""

from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec import Struct

from pgregress.judge.ranking import groups_of, harmless_prerequisites
from pgregress.model.options import Protocol
from pgregress.model.report import (
    FAILED_ON_BOTH,
    SENT_AS,
    Category,
    Difference,
    Excuse,
    FileReport,
    Group,
    Report,
    Status,
)
from pgregress.model.verdicts import TOLERABLE, Verdict
from pgregress.render.style import plural
from pgregress.render.words import label, share, some, units

_TITLES = {
    Category.GRAVE: "Crashes, timeouts and internal failures",
    Category.WRONG: "Wrong results and missing errors",
    Category.TYPE: "Other column types",
    Category.UNSUPPORTED: "Unsupported features",
    Category.ERROR: "Other unexpected errors",
    Category.LESSER: "Lesser differences",
}


class Section(Struct, frozen=True):
    category: Category
    title: str
    groups: list[Group]  # The most pressing comes first.


def sections(report: Report) -> list[Section]:
    """Return the groups by category. What did not run is left to the tallies."""
    groups = groups_of(report)
    found = (
        Section(category, title, [group for group in groups if group.category is category])
        for category, title in _TITLES.items()
    )
    return [section for section in found if section.groups]


def files_of(report: Report, groups: Sequence[Group]) -> Iterable[FileReport]:
    return (report.files[file] for group in groups for file, _ in group.members)


def extent(report: Report, groups: Sequence[Group]) -> str:
    """Return how much these groups hold: "425 statements in 3 groups (12 follow from others)"."""
    text = units(sum(group.count for group in groups), files_of(report, groups))
    text += "" if len(groups) == 1 else f" in {len(groups):,} groups"
    followers = sum(group.followers for group in groups)
    follow = "follows from another" if followers == 1 else "follow from others"
    return f"{text} ({followers:,} {follow})" if followers else text


def tallies(report: Report) -> list[tuple[str, str]]:
    """Return the summary's one-line counts, each with its heading."""
    files = report.files
    early = _names(file for file in files if file.skipped_itself)
    new = _names(file for file in files if file.status is Status.NEW)
    slices = [each.passed for file in files for each in file.slices]
    both = sum(file.counts.get(FAILED_ON_BOTH, 0) for file in files)
    masked = sum(file.masked for file in files)
    lines = {
        "Setup tests": _setup_tests(report),
        "Not run": _not_run(report),
        "Left early": early and f"{early} (stopped at \\quit)",
        "New": new and f"{new}: no expected file yet",
        "Differed": _differed(report),
        "Allowed": _allowed(report),
        "Protocol": _protocol(report),
        "Slices": f"{sum(slices):,} of {len(slices):,} passed" if slices else "",
        "Matched": matched_line(report) + (f"; {masked:,} needed a mask" if masked else ""),
        "Of these": f"{both:,} {FAILED_ON_BOTH} servers, so no rows were compared" if both else "",
        "Checks": _checks(report),
    }
    return [(heading, text) for heading, text in lines.items() if text]


def caveats(report: Report) -> list[str]:
    """Return the warnings that a reader must see before trusting a valid run."""
    endpoint, found = report.endpoint, []
    if endpoint.applied_with_set:
        found.append(f"settings applied with SET: {', '.join(endpoint.applied_with_set)}")
    if endpoint.session_resets:
        resets = "; ".join(endpoint.session_resets)
        found.append(f"sessions outlive their connections, so each began with: {resets}")
    if endpoint.not_applied:
        found.append(f"settings that could not be applied: {', '.join(endpoint.not_applied)}")
    return found + [str(warning) for warning in report.warnings]


def matched_line(report: Report) -> str:
    matched = sum(file.matched for file in report.files)
    statements = sum(file.statements for file in report.files)
    files = sum(file.status is Status.MATCH for file in report.files)
    return (
        f"{matched:,} of {units(statements, report.files)} ({share(matched, statements)}), "
        f"{files:,} of {plural(len(report.files), 'file')}"
    )


def verdict_line(report: Report) -> str:
    """Return why the run passed or failed."""
    if report.exit_code > 1:
        return "pgregress could not do its job, so these results are incomplete"
    if error := report.migration_error:
        return f"a migration failed in {error.file}, so no test ran"
    if failed := failed_files(report):
        return f"{plural(len(failed), 'file')}: {_names(failed)}"
    if not report.anything_gates:
        return "nothing in this run is required to match, so it could not fail"
    differs = any(file.selected and file.status is not Status.MATCH for file in report.files)
    return "none of the differences fails the run" if differs and report.exit_code == 0 else ""


def failed_files(report: Report) -> list[FileReport]:
    """Return the files that failed, but not those that a stop kept from running."""
    return [f for f in report.files if not (f.passed or report.kept_from_running(f))]


def slowest_files(report: Report, count: int) -> list[FileReport]:
    return sorted(report.files, key=lambda file: -file.seconds)[:count]


def _names(files: Iterable[FileReport]) -> str:
    return some([label(file) for file in files])


def _protocol(report: Report) -> str:
    chosen = report.endpoint.protocol
    counts = {each: sum(f.counts.get(SENT_AS + each, 0) for f in report.files) for each in Protocol}
    others = [f"{plural(n, 'statement')} {SENT_AS}{each}" for each, n in counts.items() if n]
    return "" if chosen == Protocol.SIMPLE else "; ".join([chosen, *others])


def _by_verdict(differences: Iterable[Difference]) -> tuple[int, str]:
    """Return how many statements differ, and how many of them have each verdict."""
    counts: Counter[Verdict] = Counter()
    for each in differences:
        counts[each.verdict] += each.count
    return counts.total(), ", ".join(f"{counts[v]:,} {v}" for v in Verdict if counts[v])


def _differed(report: Report) -> str:
    count, verdicts = _by_verdict(each for file in report.files for each in file.differences)
    return verdicts and f"{units(count, (f for f in report.files if f.differences))}: {verdicts}"


def _allowed(report: Report) -> str:
    differences = [each for file in report.files for each in file.differences]
    tolerated, known, skipped = (
        _by_verdict(each for each in differences if each.excuse is excuse) for excuse in Excuse
    )
    counts = {f"tolerated ({tolerated[1]})": tolerated[0], "known": known[0], "skipped": skipped[0]}
    text = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    return text and f"{text}, as the campaign says"


def _setup_tests(report: Report) -> str:
    """Name the files that differ and that other tests build on."""
    if harmless := harmless_prerequisites(report):
        return f"{_names(harmless)}: differed, but all the selected tests match"
    followed = {
        each.cause.file
        for file in report.files
        for each in file.differences
        if each.cause and each.cause.file != file.name
    }
    broken = _names(
        file
        for file in report.files
        if file.was_judged and (file.prerequisite or not file.selected or file.name in followed)
        if any(not (each.excuse or each.verdict in TOLERABLE) for each in file.differences)
    )
    return broken and f"{broken}: differed, which may affect the tests that follow"


def _not_run(report: Report) -> str:
    absent = [file for file in report.files if file.status is Status.NOT_RUN]
    whole = f"{plural(len(absent), 'file')}: {_names(absent)}" if absent else ""
    blockers = some(list({file.blocked_by: None for file in absent if file.blocked_by}))
    why = blockers and f"the prerequisite {blockers} stopped early"
    why = why or (f"the run stopped at {report.stopped_by}" if absent and report.stopped_by else "")
    return "; ".join(filter(None, [whole, why]))


def _checks(report: Report) -> str:
    """Say what the checks are, in a run that has several kinds of test."""
    counts: Counter[str] = Counter()
    for file in report.files:
        counts[file.unit] += file.statements
    kinds = (plural(count, unit) for unit, count in counts.items())
    return ", ".join(kinds) if len(counts) > 1 else ""
