"""This module decides what a summary says, and in which order. Other modules draw it."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from pgregress.model.options import Protocol
from pgregress.model.report import (
    FAILED_ON_BOTH,
    SENT_AS,
    Difference,
    Excuse,
    FileReport,
    Report,
    Status,
)
from pgregress.model.verdicts import RANK, TOLERABLE, Verdict
from pgregress.render.style import plural
from pgregress.render.words import GRAVE, label, share, some

_WRONG = (Verdict.WRONG_RESULT, Verdict.MISSING_ERROR)


@dataclass(slots=True)
class Root:
    """A Root is a difference that follows from no other."""

    file: FileReport
    difference: Difference
    own: int  # It has this many statements, or 0 if the campaign excuses it.
    followers: int = 0  # This many statements, in any file, differ because of it.
    affects_other_files: bool = False

    @property
    def held(self) -> int:
        """Return how many statements the difference holds back from matching."""
        return self.own + self.followers


@dataclass(frozen=True, slots=True)
class RootGroup:
    name: str
    example: Root  # It is the member that holds back the most statements.
    held: int
    followers: int


@dataclass(frozen=True, slots=True)
class Section:
    title: str
    groups: list[RootGroup]  # The most pressing comes first.
    grave: bool = False

    @property
    def extent(self) -> str:
        held = plural(sum(group.held for group in self.groups), "statement")
        followers = sum(group.followers for group in self.groups)
        return f"{held} ({plural(followers, 'follower')})" if followers else held


def sections(report: Report) -> list[Section]:
    roots = [root for root in _roots(report) if root.held]

    def having(*verdicts: Verdict) -> list[Root]:
        return [root for root in roots if root.difference.verdict in verdicts]

    grave = _groups(having(*GRAVE), _signature, _signature)
    grave.sort(key=lambda group: RANK[group.example.difference.verdict])
    fixtures = [root for root in roots if _breaks_fixture(root)]
    errors = having(Verdict.UNEXPECTED_ERROR)
    errors += [root for root in having(Verdict.OTHER_ERROR) if root.difference.group]
    lacking = [root for root in errors if root.difference.unsupported is not False]
    others = [root for root in errors if root.difference.unsupported is False]
    wrong = _groups(having(*_WRONG), lambda root: (_verdict(root), root.file.name), _verdict)
    found = [
        Section("Crashes, timeouts and internal failures", grave, grave=True),
        Section("Failed fixtures", _groups(fixtures, lambda root: root.file.name, _feature)),
        Section("Wrong results and missing errors", wrong),
        Section("Other column types", _groups(having(Verdict.TYPE), _feature, _feature)),
        Section("Unsupported features", _groups(lacking, _feature, _feature)),
        Section("Other unexpected errors", _groups(others, _feature, _feature)),
    ]
    return [section for section in found if section.groups]


def tallies(report: Report) -> list[tuple[str, str]]:
    """Return the summary's one-line counts, each with its heading."""
    files = report.files
    verdicts: Counter[Verdict] = Counter()
    for root in _roots(report):
        # An error that names a missing feature is in a section instead.
        if not (root.difference.verdict is Verdict.OTHER_ERROR and root.difference.group):
            verdicts[root.difference.verdict] += root.held
    early = _names(file for file in files if file.skipped_itself)
    new = _names(file for file in files if file.status is Status.NEW)
    slices = [each.passed for file in files for each in file.slices]
    both = sum(file.counts.get(FAILED_ON_BOTH, 0) for file in files)
    lines = {
        "Other errors": _count(verdicts[Verdict.OTHER_ERROR], "failed with another message"),
        "Cosmetic": _by_verdict({each: verdicts[each] for each in TOLERABLE - {Verdict.TYPE}}),
        "Not run": _not_run(report),
        "Left early": early and f"{early} (skipped by \\quit)",
        "New": new and f"{new}: no expected file; record with `pgregress accept`",
        "Set aside": _set_aside(report),
        "Protocol": _protocol(report),
        "Slices": f"{sum(slices):,} of {len(slices):,} passed" if slices else "",
        "Matched": matched_line(report),
        "Of these": f"{both:,} {FAILED_ON_BOTH} servers, and agree only in that" if both else "",
    }
    return [(heading, text) for heading, text in lines.items() if text]


def caveats(report: Report) -> list[str]:
    """Return the warnings that a reader must see before trusting a valid run."""
    endpoint, found = report.endpoint, []
    if endpoint.applied_with_set:
        found.append(f"settings applied with SET: {', '.join(endpoint.applied_with_set)}")
    if endpoint.not_applied:
        found.append(f"settings that could not be applied: {', '.join(endpoint.not_applied)}")
    return found + [str(warning) for warning in report.warnings]


def matched_line(report: Report) -> str:
    matched = sum(file.matched for file in report.files)
    statements = sum(file.statements for file in report.files)
    files = sum(file.status is Status.MATCH for file in report.files)
    return (
        f"{matched:,} of {plural(statements, 'statement')} ({share(matched, statements)}), "
        f"{files:,} of {plural(len(report.files), 'file')}"
    )


def verdict_line(report: Report) -> str:
    """Return why the run passed or failed."""
    if report.exit_code > 1:
        return "the harness could not do its job, so these results are incomplete"
    if error := report.migration_error:
        return f"a migration failed in {error.file}, so no test ran"
    if failed := failed_files(report):
        return f"{plural(len(failed), 'file')}: {_names(failed)}"
    if not report.anything_gates:
        return "no file or slice of this run gates, so it could not fail"
    differs = any(file.selected and file.status is not Status.MATCH for file in report.files)
    return "nothing that gates differs" if differs and report.exit_code == 0 else ""


def failed_files(report: Report) -> list[FileReport]:
    """Return the files that failed, but not those that a stop kept from running."""
    stopped = report.was_cut_short or report.problems
    return [f for f in report.files if not (f.passed or (stopped and f.status is Status.NOT_RUN))]


def slowest_files(report: Report, count: int) -> list[FileReport]:
    return sorted(report.files, key=lambda file: -file.seconds)[:count]


def _harmless_prerequisites(report: Report) -> list[FileReport]:
    """Return the prerequisites that differ, if the run passed and all its chosen tests match."""
    differing = [file for file in report.files if any(not each.excuse for each in file.differences)]
    serious = report.exit_code or any(
        file.selected or any(each.verdict in GRAVE for each in file.differences)
        for file in differing
    )
    return [] if serious else differing


def _roots(report: Report) -> list[Root]:
    harmless = set(map(id, _harmless_prerequisites(report)))
    everything = [
        Root(file, each, 0 if each.excuse else each.statements or 1)
        for file in report.files
        if id(file) not in harmless
        for each in file.differences
    ]
    at = {(each.file.name, each.difference.line): each for each in reversed(everything)}
    leaders: dict[int, Root] = {}

    def leader(root: Root) -> Root:
        """Return the start of the chain of causes. A crash or the like always starts its own."""
        chain = []
        while id(root) not in leaders:
            leaders[id(root)] = root  # This also ends a cycle of causes.
            chain.append(root)
            cause = root.difference.cause
            if cause and root.difference.verdict not in GRAVE:
                root = at.get((cause.file, cause.line), root)
        leaders.update(dict.fromkeys(map(id, chain), leaders[id(root)]))
        return leaders[id(root)]

    for each in everything:
        if (first := leader(each)) is not each:
            first.followers += each.own
            first.affects_other_files |= each.file.name != first.file.name
    return [each for each in everything if leaders[id(each)] is each]


def _groups(
    roots: list[Root], key: Callable[[Root], object], name: Callable[[Root], str]
) -> list[RootGroup]:
    members: dict[object, list[Root]] = {}
    for root in roots:
        members.setdefault(key(root), []).append(root)
    groups = []
    for same in members.values():
        example = max(same, key=lambda root: root.held)
        held, followers = sum(root.held for root in same), sum(root.followers for root in same)
        groups.append(RootGroup(name(example), example, held, followers))
    return sorted(groups, key=lambda group: -group.held)


def _signature(root: Root) -> str:
    difference = root.difference
    detail = difference.group or difference.message
    return f"{difference.verdict}: {detail}" if detail else difference.verdict


def _feature(root: Root) -> str:
    return root.difference.group or root.difference.message or root.difference.verdict


def _verdict(root: Root) -> str:
    difference = root.difference
    return f"{difference.verdict}: {difference.group}" if difference.group else difference.verdict


def _breaks_fixture(root: Root) -> bool:
    needed = root.affects_other_files or root.file.prerequisite or not root.file.selected
    return needed and root.difference.verdict not in TOLERABLE


def _count(count: int, what: str) -> str:
    return f"{plural(count, 'statement')} {what}" if count else ""


def _by_verdict(counts: dict[Verdict, int]) -> str:
    return ", ".join(f"{counts[each]:,} {each}" for each in Verdict if counts.get(each))


def _names(files: Iterable[FileReport]) -> str:
    return some([label(file) for file in files])


def _protocol(report: Report) -> str:
    chosen = report.endpoint.protocol
    counts = {each: sum(f.counts.get(SENT_AS + each, 0) for f in report.files) for each in Protocol}
    others = [_count(count, SENT_AS + each) for each, count in counts.items() if count]
    return "" if chosen == Protocol.SIMPLE else "; ".join([chosen, *others])


def _not_run(report: Report) -> str:
    absent = [file for file in report.files if file.status is Status.NOT_RUN]
    unreached = sum(
        each.statements
        for file in report.files
        if file.status is not Status.NOT_RUN
        for each in file.differences
        if each.verdict is Verdict.NOT_RUN and not each.excuse
    )
    whole = f"{plural(len(absent), 'file')}: {_names(absent)}" if absent else ""
    blockers = some(list({file.blocked_by: None for file in absent if file.blocked_by}))
    why = blockers and f"the prerequisite {blockers} stopped early"
    why = why or (f"the run stopped at {report.stopped_by}" if absent and report.stopped_by else "")
    return "; ".join(filter(None, [_count(unreached, "in files that ran"), whole, why]))


def _set_aside(report: Report) -> str:
    excused: dict[Excuse, Counter[Verdict]] = {excuse: Counter() for excuse in Excuse}
    for difference in (each for file in report.files for each in file.differences):
        if difference.excuse:
            excused[difference.excuse][difference.verdict] += difference.statements
    tolerated, harmless = excused[Excuse.TOLERATED], _harmless_prerequisites(report)
    unexcused = (each for file in harmless for each in file.differences if not each.excuse)
    counts = {
        f"tolerated ({_by_verdict(tolerated)})": tolerated.total(),
        "known": excused[Excuse.KNOWN].total(),
        "skipped": excused[Excuse.SKIP].total(),
        "masked": sum(file.masked for file in report.files),
        f"in prerequisites ({_names(harmless)})": sum(each.statements or 1 for each in unexcused),
    }
    return ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
