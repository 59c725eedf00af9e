"""Puts tests after their prerequisites, disturbing the schedule as little as can be."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

Requires = Mapping[str, Sequence[str]]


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
    """Each as a requires b requires ... a."""
    graph, found = dict(requires), []
    while True:
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            found.append(error.args[1][::-1])
            del graph[found[-1][0]]
        else:
            return found
