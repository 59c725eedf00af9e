"""This module sorts a run's differences into groups that each have one thing to fix.

A difference that counts is in exactly one group: its own, or that of the cause that it follows.
"""

from collections import defaultdict

from pgregress.model.report import Category, Difference, FileReport, Group, Member, Report
from pgregress.model.verdicts import GRAVE, RANK, TOLERABLE, Verdict

_ERRORS = (Verdict.UNEXPECTED_ERROR, Verdict.OTHER_ERROR)
_PLURALS = {
    Verdict.WRONG_RESULT: "wrong results",
    Verdict.MISSING_ERROR: "missing errors",
    Verdict.UNEXPECTED_ERROR: "unexpected errors",
    Verdict.OTHER_ERROR: "other error messages",
    Verdict.NOT_RUN: "not run",
}
_TIERS = {Category.GRAVE: 0, Category.LESSER: 2, Category.NOT_RUN: 3}  # The others are tier 1.


def groups_of(report: Report) -> list[Group]:
    """Return the report's groups, the most pressing first. A report that lacks them gets them."""
    if report.groups is None:
        report.groups = find_groups(report)
    return report.groups


def find_groups(report: Report) -> list[Group]:
    harmless = set(map(id, harmless_prerequisites(report)))
    # For each group's name, this has its roots, each with the members that it holds back.
    by_name: dict[str, dict[Member, list[Member]]] = defaultdict(lambda: defaultdict(list))
    for member, root in _roots(report).items():
        file, difference = report.at(member)
        if not (difference.excuse or id(file) in harmless or report.kept_from_running(file)):
            by_name[_name(*report.at(root))][root].append(member)
    groups = [_group(report, name, held) for name, held in by_name.items()]
    groups.sort(key=lambda group: (RANK[report.at(group.example)[1].verdict], -group.count))
    return sorted(groups, key=urgency)


def urgency(group: Group) -> tuple[int, int]:
    """Return a key that sorts crashes and the like first, and the rest by what they hold back."""
    tier = _TIERS.get(group.category, 1)
    return tier, -group.count if tier else 0


def harmless_prerequisites(report: Report) -> list[FileReport]:
    """Return the prerequisites that differ, if the run passed and all its chosen tests match."""
    differing = [file for file in report.files if any(not each.excuse for each in file.differences)]
    serious = report.exit_code or any(
        file.selected or any(each.verdict in GRAVE for each in file.differences)
        for file in differing
    )
    return [] if serious else differing


def causes_of(report: Report) -> dict[Member, Member | None]:
    """Return each difference with the one that it follows. A crash or the like follows none."""
    members = [(a, b) for a, file in enumerate(report.files) for b in range(len(file.differences))]
    # Several entries can share a name. A cause is looked for in the follower's own entry first.
    places: dict[tuple[int | None, str, int], Member] = {}
    for member in reversed(members):
        file, difference = report.at(member)
        for entry in (member[0], None):
            places[entry, file.name, difference.line] = member
    causes: dict[Member, Member | None] = dict.fromkeys(members)
    for member in members:
        difference = report.at(member)[1]
        if (cause := difference.cause) and difference.verdict not in GRAVE:
            place = cause.file, cause.line
            causes[member] = places.get((member[0], *place)) or places.get((None, *place))
    return causes


def _roots(report: Report) -> dict[Member, Member]:
    """Return each difference with the start of its chain of causes."""
    causes = causes_of(report)
    roots: dict[Member, Member] = {}
    for member in causes:
        chain = []
        while member not in roots:
            roots[member] = member  # This also ends a cycle of causes.
            chain.append(member)
            member = causes[member] or member
        roots.update(dict.fromkeys(chain, roots[member]))
    return {member: roots[member] for member in causes}


def _group(report: Report, name: str, held: dict[Member, list[Member]]) -> Group:
    def count(members: list[Member]) -> int:
        return sum(report.at(member)[1].count for member in members)

    roots = sorted(held, key=lambda root: -count(held[root]))
    followers = sorted(each for root in roots for each in held[root] if each != root)
    members = [root for root in roots if root in held[root]] + followers
    gating = [member for member in members if report.at(member)[1].gates]
    category = _category(report.at(roots[0])[1])
    return Group(name, category, count(members), count(followers), count(gating), roots[0], members)


def _name(file: FileReport, difference: Difference) -> str:
    verdict, group = difference.verdict, difference.group
    if verdict in GRAVE:
        detail = group or difference.message
        return f"{verdict}: {detail}" if detail else verdict
    if group:
        return group if verdict in _ERRORS else f"{verdict}: {group}"
    if verdict in (Verdict.UNEXPECTED_ERROR, Verdict.TYPE) and difference.message:
        return difference.message
    if difference.case and verdict is Verdict.WRONG_RESULT:
        return f"failed {file.unit}s in {file.name}"
    return f"{_PLURALS.get(verdict) or f'{verdict} differences'} in {file.name}"


def _category(difference: Difference) -> Category:
    verdict = difference.verdict
    if verdict in GRAVE:
        return Category.GRAVE
    if verdict is Verdict.NOT_RUN:
        return Category.NOT_RUN
    if verdict is Verdict.TYPE:
        return Category.TYPE
    if verdict in TOLERABLE or (verdict is Verdict.OTHER_ERROR and not difference.group):
        return Category.LESSER
    if verdict not in _ERRORS:
        return Category.WRONG
    return Category.ERROR if difference.unsupported is False else Category.UNSUPPORTED
