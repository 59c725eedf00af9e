"""This module orders tests: it reads pg_regress's schedules, and puts prerequisites first."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from msgspec import Struct

from pgregress.model.errors import Problem, raise_problems
from pgregress.model.plan import PlannedTest
from pgregress.suite.user_input import is_safe_name, read_text, unsafe_name

_EXTENSION_STATEMENT = re.compile(
    rb'(?im)^[ \t]*(create|drop)\s+extension\s+(?:if\s+(?:not\s+)?exists\s+)?"?([\w-]+)'
)

Requires = Mapping[str, Sequence[str]]


class ParallelGroup(Struct, frozen=True):
    """A ParallelGroup is one `test:` line. Its tests run at the same time."""

    names: tuple[str, ...]
    file: str = ""
    line: int = 0


def read_schedules(paths: Iterable[Path]) -> list[ParallelGroup]:
    return [group for path in paths for group in parse_schedule(read_text(path), str(path))]


def parse_schedule(text: str, file: str) -> list[ParallelGroup]:
    """Parse a schedule, more leniently than pg_regress about spaces, letter case and comments.

    `ignore:` lines, which schedules had up to 15, are passed over: a campaign decides what gates.
    """
    groups, problems = [], []
    for number, line in enumerate(text.splitlines(), 1):
        content = line.partition("#")[0].strip()
        keyword, colon, rest = content.partition(":")
        keyword, names = keyword.strip().lower(), tuple(rest.split())
        if keyword == "test" and names:
            groups.append(ParallelGroup(names, file, number))
            problems += [unsafe_name(n, file, number) for n in names if not is_safe_name(n)]
        elif content and not (keyword == "ignore" and colon):
            fix = 'write "test: NAME...", or start a comment with #'
            problems.append(Problem(f'"{content[:80]}" is not a schedule line', fix, file, number))
    raise_problems(problems)
    return groups


def with_prerequisites(
    names: Iterable[str], requires: Requires, done: Collection[str] = ()
) -> set[str]:
    found: set[str] = set()
    waiting = list(names)
    while waiting:
        name = waiting.pop()
        if name not in found and name not in done:
            found.add(name)
            waiting += requires.get(name, ())
    return found


def in_order(
    groups: Sequence[Sequence[str]], chosen: Iterable[str], requires: Requires
) -> list[tuple[str, ...]]:
    """Return `chosen` and their prerequisites in groups, each as often as `groups` name it.

    A group in which one test requires another is split. A prerequisite that is scheduled too late
    moves up, and runs alone, since nothing says that it can share with its new neighbours.
    """
    wanted = with_prerequisites(chosen, requires)
    position = {name: index for index, name in enumerate(n for group in groups for n in group)}
    done: set[str] = set()
    ordered: list[tuple[str, ...]] = []
    scheduled: set[str] = set()
    for group in groups:
        members = wanted.intersection(group)
        again = [
            n for i, n in enumerate(group) if n in members and (n in scheduled or n in group[:i])
        ]
        scheduled |= members
        first = len(ordered)
        due = with_prerequisites(members, requires, done)
        sorter = TopologicalSorter({name: due.intersection(requires.get(name, ())) for name in due})
        sorter.prepare()
        while ready := sorted(sorter.get_ready(), key=position.__getitem__):
            if together := tuple(name for name in ready if name in members):
                ordered.append(together)
            ordered += [(name,) for name in ready if name not in members]
            sorter.done(*ready)
        done |= due
        if again:
            shared = ordered.pop() if len(ordered) > first and ordered[-1][0] in members else ()
            ordered.append((*shared, *again))
    return ordered


def cycles(requires: Requires) -> list[list[str]]:
    """Return each cycle of prerequisites as [a, b, ..., a], where a requires b."""
    graph, found = dict(requires), []
    while True:
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            found.append(error.args[1][::-1])
            del graph[found[-1][0]]
        else:
            return found


def extension_creators(
    groups: Iterable[Sequence[str]], tests: Mapping[str, PlannedTest]
) -> dict[str, tuple[str, ...]]:
    """Return for each test the earlier ones that seem to leave an extension created for it.

    This is a hint. A wrong one can make a run of a few tests fail, and never makes it pass.
    """
    creators: dict[bytes, str] = {}
    needed: dict[str, tuple[str, ...]] = {}
    for group in groups:
        for name in group:
            needed.setdefault(name, tuple(dict.fromkeys(creators.values())))
        for name in (name for name in group if tests[name].source.is_file()):
            for verb, extension in _EXTENSION_STATEMENT.findall(tests[name].source.read_bytes()):
                if verb.lower() == b"drop":
                    creators.pop(extension.lower(), None)
                else:
                    creators.setdefault(extension.lower(), name)
    return needed
