"""This module runs tests that each have a copy of the database, many at a time.

A test starts from the state that its prerequisites leave. States form a tree, whose root is the
migrated database. Each is made once, kept as a template while tests need it, and then removed.
"""

import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from heapq import heapify, heappop, heappush

from msgspec import Struct

from pgregress.engine.job import do_job
from pgregress.engine.workers import Pool
from pgregress.host.signals import uninterrupted
from pgregress.model.plan import PlannedTest
from pgregress.model.progress import Progress
from pgregress.server.base import Lease, Template

_TICK = 0.1


class Task(Struct, eq=False):
    """A Task runs one test on a copy of its parent's state. Its children start from the result."""

    test: PlannedTest
    is_judged: bool = False  # If not, it only brings the database to the state that others need.
    parent: "Task | None" = None
    children: "list[Task]" = []

    def ancestors(self) -> list[PlannedTest]:
        """Return the tests that have run on its database before it."""
        return [*self.parent.ancestors(), self.parent.test] if self.parent else []

    def descendants(self) -> Iterator[PlannedTest]:
        for child in self.children:
            yield child.test
            yield from child.descendants()

    def longest_chain(self, durations: Mapping[str, int]) -> int:
        """Return the time of the longest chain of tests that begins with this one."""
        rest = max((each.longest_chain(durations) for each in self.children), default=0)
        return durations.get(self.test.name, 1) + rest


def prerequisites_of(test: PlannedTest, by_name: dict[str, PlannedTest]) -> list[PlannedTest]:
    """Return all that a test requires, in an order that no selection of tests can change."""
    ordered: dict[str, PlannedTest] = {}

    def visit(names: Sequence[str]) -> None:
        for each in (by_name[name] for name in names if name not in ordered):
            visit(each.requires)
            ordered[each.name] = each

    visit(test.requires)
    by_position = sorted(ordered, key=lambda name: by_name[name].position)
    ordered.clear()
    visit(by_position)
    return list(ordered.values())


def plan_tasks(judged: Sequence[PlannedTest], everything: Collection[PlannedTest]) -> list[Task]:
    """Return the tasks that start from the root. Tests with the same prerequisites share them."""
    by_name = {test.name: test for test in everything if test.only is None}
    tasks: dict[tuple[object, ...], Task] = {}
    for test in judged:
        path: tuple[object, ...] = ()
        for each in (*prerequisites_of(test, by_name), test):
            parent, path = tasks.get(path), (*path, each.key)
            if path not in tasks:
                tasks[path] = Task(each, parent=parent)
                if parent:
                    parent.children.append(tasks[path])
        tasks[path].is_judged = True
    return [task for task in tasks.values() if not task.parent]


def in_running_order(tasks: list[Task], durations: Mapping[str, int]) -> Iterator[Task]:
    """Yield the longest chains first, and depth first, so that few templates exist at a time."""
    for task in sorted(tasks, key=lambda each: -each.longest_chain(durations)):
        yield task
        yield from in_running_order(task.children, durations)


# It runs a task on a lease with a pool's worker, and returns whether its children may start.
RunTask = Callable[[Task, Lease, Pool], bool]


class TaskRunner:
    """A TaskRunner has threads that take leases, each with a worker that runs the tests."""

    def __init__(self, order: Sequence[Task], root: Template, run_task: RunTask) -> None:
        self._order, self._run_task = order, run_task
        self._rank = {task: rank for rank, task in enumerate(order)}
        self._ready = [self._rank[task] for task in order if not task.parent]
        heapify(self._ready)
        self._templates: dict[Task | None, Template] = {None: root}
        self._unfinished = {task: len(task.children) for task in order}  # Counts of children.
        self._running = 0
        self._changed = threading.Condition()
        self._is_stopped = False

    def run(self, jobs: int, progress: Progress, interrupt: Callable[[], object]) -> None:
        """Run the tasks. After Ctrl-C or an error, call `interrupt` and wait for the threads."""
        with uninterrupted() as signals, ExitStack() as stack:
            stack.callback(self._close_templates)
            pools = [stack.enter_context(closing(Pool(do_job))) for _ in range(jobs)]
            for pool in pools:
                pool.add_worker()  # It is not safe to fork once there are threads.
            threads = stack.enter_context(ThreadPoolExecutor(jobs))
            pending = {threads.submit(self._work, pool) for pool in pools}
            try:
                while pending:
                    done, pending = wait(pending, _TICK, FIRST_EXCEPTION)
                    for each in done:
                        each.result()
                    signals.deliver()
                    progress.tick()
            except BaseException:
                self.stop()
                interrupt()
                raise

    def stop(self) -> None:
        """Start no more tasks."""
        with self._changed:
            self._is_stopped = True
            self._changed.notify_all()

    def _work(self, pool: Pool) -> None:
        while task := self._next():
            template = None
            with self._templates[task.parent].lease() as lease:
                if self._run_task(task, lease, pool) and task.children and not self._is_stopped:
                    template = lease.into_template(changed=True)
            for unneeded in self._finish(task, template):
                unneeded.close()

    def _next(self) -> Task | None:
        with self._changed:
            self._changed.wait_for(lambda: self._ready or self._is_stopped or not self._running)
            if self._is_stopped or not self._ready:
                return None
            self._running += 1
            return self._order[heappop(self._ready)]

    def _finish(self, task: Task, template: Template | None) -> list[Template]:
        """Let a task's children start, and return the templates that no task needs any more."""
        unneeded = []
        with self._changed:
            self._running -= 1
            self._changed.notify_all()
            if template:
                self._templates[task] = template
                for child in task.children:
                    heappush(self._ready, self._rank[child])
                return []
            # On a shared server a template owns the roles that the later ones of its chain use.
            while parent := task.parent:
                self._unfinished[parent] -= 1
                if self._unfinished[parent]:
                    break
                unneeded.append(self._templates.pop(task := parent))
        return unneeded

    def _close_templates(self) -> None:
        for task, template in reversed(self._templates.items()):
            if task:
                template.close()
