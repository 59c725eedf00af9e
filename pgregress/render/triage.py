"""Decides what a summary says, and in which order; the terminal, Markdown and HTML draw it."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from pgregress.model.report import FAILED_ON_BOTH, Difference, Excuse, FileReport, Report, Status
from pgregress.model.verdicts import RANK, TOLERABLE, Verdict
from pgregress.render.style import plural
from pgregress.render.words import GRAVE, label, share, some

_WRONG = (Verdict.WRONG_RESULT, Verdict.MISSING_ERROR)


@dataclass(slots=True)
class Root:
    """A difference that follows from no other."""

    file: FileReport
    difference: Difference
    own: int  # its statements; none if the campaign excuses it
    followers: int = 0  # the statements that differ because of it, in any file
    reaches_out: bool = False  # some of them are in another file

    @property
    def held(self) -> int:
        return self.own + self.followers


@dataclass(frozen=True, slots=True)
class Group:
    name: str
    example: Root  # the one that holds back most
    held: int
    followers: int


@dataclass(frozen=True, slots=True)
class Section:
    title: str
    groups: list[Group]  # most pressing first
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

    grave = _groups(having(*GRAVE), _signature)
    grave.sort(key=lambda group: RANK[group.example.difference.verdict])
    fixtures = [root for root in roots if _breaks_fixture(root)]
    errors = having(Verdict.UNEXPECTED_ERROR)
    errors += [root for root in having(Verdict.OTHER_ERROR) if root.difference.group]
    found = [
        Section("Crashes, timeouts and internal failures", grave, grave=True),
        Section("Failed fixtures", _groups(fixtures, lambda root: root.file.name, _feature)),
        Section("Wrong results and missing errors", _groups(having(*_WRONG), _kind, _verdict)),
        Section("Unsupported features", _groups(errors, _feature)),
    ]
    return [section for section in found if section.groups]


def tallies(report: Report) -> list[tuple[str, str]]:
    """The summary's one-line counts, each under its heading."""
    verdicts: Counter[Verdict] = Counter()
    for root in _roots(report):
        if not _is_feature(root.difference):
            verdicts[root.difference.verdict] += root.held
    lines = {
        "Other errors": _count(verdicts[Verdict.OTHER_ERROR], "failed with another message"),
        "Cosmetic": _by_verdict({each: verdicts[each] for each in TOLERABLE}),
        "Not run": _not_run(report),
        "Left early": _left_early(report),
        "New": _new(report),
        "Set aside": _set_aside(report),
        "Slices": _slices(report),
        "Matched": matched_line(report),
        "Of these": _failed_on_both(report),
    }
    return [(heading, text) for heading, text in lines.items() if text]


def caveats(report: Report) -> list[str]:
    """What a reader must know to trust a valid run."""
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
    """Why the run passed or failed."""
    if report.exit_code > 1:
        return "the harness could not do its job, so these results are incomplete"
    if failed := [file for file in report.files if not file.passed]:
        return f"{plural(len(failed), 'file')}: {_names(failed)}"
    if not report.anything_gates:
        return "no file or slice of this run gates, so it could not fail"
    differs = any(file.selected and file.status is not Status.MATCH for file in report.files)
    return "nothing that gates differs" if differs and report.exit_code == 0 else ""


def slowest_files(report: Report, count: int) -> list[FileReport]:
    return sorted(report.files, key=lambda file: -file.seconds)[:count]


def _harmless_prerequisites(report: Report) -> list[FileReport]:
    """Those that differ, though in nothing that gates, in a run whose chosen tests all match."""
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
        """The start of the chain of causes. A crash or the like is never folded away."""
        chain = []
        while id(root) not in leaders:
            leaders[id(root)] = root  # also ends a circle
            chain.append(root)
            cause = root.difference.cause
            if cause and root.difference.verdict not in GRAVE:
                root = at.get((cause.file, cause.line), root)
        leaders.update(dict.fromkeys(map(id, chain), leaders[id(root)]))
        return leaders[id(root)]

    for each in everything:
        if (first := leader(each)) is not each:
            first.followers += each.own
            first.reaches_out |= each.file.name != first.file.name
    return [each for each in everything if leaders[id(each)] is each]


def _groups(
    roots: list[Root], key: Callable[[Root], str], name: Callable[[Root], str] | None = None
) -> list[Group]:
    members: dict[str, list[Root]] = {}
    for root in roots:
        members.setdefault(key(root), []).append(root)
    groups = []
    for same in members.values():
        example = max(same, key=lambda root: root.held)
        held, followers = sum(root.held for root in same), sum(root.followers for root in same)
        groups.append(Group((name or key)(example), example, held, followers))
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


def _kind(root: Root) -> str:
    return f"{_verdict(root)} in {root.file.name}"


def _is_feature(difference: Difference) -> bool:
    return difference.verdict is Verdict.OTHER_ERROR and bool(difference.group)


def _breaks_fixture(root: Root) -> bool:
    needed = root.reaches_out or root.file.prerequisite or not root.file.selected
    return needed and root.difference.verdict not in TOLERABLE


def _count(count: int, what: str) -> str:
    return f"{plural(count, 'statement')} {what}".rstrip() if count else ""


def _by_verdict(counts: dict[Verdict, int]) -> str:
    return ", ".join(f"{counts[each]:,} {each}" for each in Verdict if counts.get(each))


def _names(files: Iterable[FileReport]) -> str:
    return some([label(file) for file in files])


def _differences(report: Report) -> Iterator[Difference]:
    return (each for file in report.files for each in file.differences)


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
    return "; ".join(filter(None, [_count(unreached, "in files that ran"), whole, why]))


def _failed_on_both(report: Report) -> str:
    count = sum(file.counts.get(FAILED_ON_BOTH, 0) for file in report.files)
    return f"{count:,} {FAILED_ON_BOTH} servers, and agree only in that" if count else ""


def _left_early(report: Report) -> str:
    names = _names(file for file in report.files if file.skipped_itself)
    return names and f"{names} (skipped by \\quit)"


def _new(report: Report) -> str:
    names = _names(file for file in report.files if file.status is Status.NEW)
    return names and f"{names}: no expected file; record with `pgregress accept`"


def _set_aside(report: Report) -> str:
    excused: dict[Excuse, Counter[Verdict]] = {excuse: Counter() for excuse in Excuse}
    for difference in _differences(report):
        if difference.excuse:
            excused[difference.excuse][difference.verdict] += difference.statements
    tolerated, harmless = excused[Excuse.TOLERATED], _harmless_prerequisites(report)
    counts = {
        f"tolerated ({_by_verdict(tolerated)})": tolerated.total(),
        "known": excused[Excuse.KNOWN].total(),
        "skipped": excused[Excuse.SKIP].total(),
        "masked": sum(file.masked for file in report.files),
        f"in prerequisites ({_names(harmless)})": sum(
            each.statements or 1
            for file in harmless
            for each in file.differences
            if not each.excuse
        ),
    }
    return ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)


def _slices(report: Report) -> str:
    results = [each.passed for file in report.files for each in file.slices]
    return f"{sum(results):,} of {len(results):,} passed" if results else ""
