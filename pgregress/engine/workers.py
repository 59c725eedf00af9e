"""A pool of long-lived processes, each running one test at a time.

Threads would share one interpreter and one libpq environment; a process for each test would cost
more than a small test does. So workers are forked on demand, and kept.
"""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any

from pgregress.host.exceptions import problems_of
from pgregress.host.processes import wait_until
from pgregress.host.signals import handle_ending
from pgregress.model.errors import Problem

# macOS's system libraries do not survive a plain fork, and Windows has none.
_START_METHOD = {"linux": "fork", "win32": "spawn"}.get(sys.platform, "forkserver")
_LAST_WORDS = 1.0  # seconds


class Event(Enum):
    """What a worker tells the main process about its task."""

    LOST_CONNECTION = auto()  # it waits for an answer: whether to go on
    RAN = auto()  # it is done with the server, so the next test can start while this is judged
    DONE = auto()  # with the result
    FAILED = auto()  # with the problems


class Line:
    """A worker's line to the main process."""

    def __init__(self, pipe: Connection) -> None:
        self.at_work = False  # with the server
        self._pipe = pipe
        self._interruptible = False
        self._interrupted = False

    def tell(self, event: Event, value: object = None) -> None:
        self._pipe.send((event, value))

    def ask(self, event: Event) -> bool:
        self.tell(event)
        return bool(self._pipe.recv())

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """A signal stops this block, once. All else that a worker does is brief, and finishes."""
        self.at_work = True
        try:
            self._allow_interrupt()
            yield
        finally:
            self.at_work = self._interruptible = False

    @contextmanager
    def shielded(self) -> Iterator[None]:
        """A part of that block which a signal must wait for."""
        was_interruptible, self._interruptible = self._interruptible, False
        try:
            yield
        finally:
            if was_interruptible:
                self._allow_interrupt()

    def on_signal(self, *_: object) -> None:
        self._interrupted = True
        if self._interruptible:
            self._allow_interrupt()

    def _allow_interrupt(self) -> None:
        self._interruptible = True
        if self._interrupted:
            self._interruptible = False
            raise KeyboardInterrupt


Work = Callable[[int, Line], object]


@dataclass(eq=False)
class Worker:
    process: BaseProcess
    pipe: Connection
    tasks: list[int] = field(default_factory=list)  # the first is the one it is working on
    running: bool = False  # its last task has yet to finish with the server

    def send(self, message: int | bool) -> None:
        with suppress(OSError):  # a dead worker shows among the pool's next events
            self.pipe.send(message)


class Pool:
    def __init__(self, work: Work) -> None:
        self._work = work
        self._workers: list[Worker] = []

    @property
    def running(self) -> int:
        return sum(worker.running for worker in self._workers)

    @property
    def busy(self) -> bool:
        return any(worker.tasks for worker in self._workers)

    def start(self, task: int, at_once: int) -> None:
        """`at_once` is how many tasks run together; one more worker lets judging overlap them."""
        worker = next((each for each in self._workers if not each.tasks), None)
        if worker is None and len(self._workers) > at_once:
            worker = next((each for each in self._workers if not each.running), None)
        worker = worker or self._spawn()
        worker.tasks.append(task)
        worker.running = True
        worker.send(task)

    def events(self, timeout: float) -> list[tuple[Worker, int, Event, Any]]:
        by_pipe = {worker.pipe: worker for worker in self._workers if worker.tasks}
        ready = wait(list(by_pipe), timeout)
        return [
            event
            for pipe, worker in by_pipe.items()
            if pipe in ready
            for event in self._read(worker)
        ]

    def interrupt(self) -> None:
        for worker in self._workers:
            if worker.running:
                worker.process.terminate()

    def close(self) -> None:
        for worker in self._workers:
            worker.process.kill()
        for worker in self._workers:
            worker.process.join()
            worker.pipe.close()

    def _read(self, worker: Worker) -> list[tuple[Worker, int, Event, Any]]:
        try:
            event, value = worker.pipe.recv()
        except (EOFError, OSError):
            worker.process.join()
            self._workers.remove(worker)
            death = Problem(
                f"the process running it ended with status {worker.process.exitcode}",
                "see whether the machine ran out of memory",
            )
            return [(worker, task, Event.FAILED, (death,)) for task in worker.tasks]
        task = worker.tasks[0]
        if event is not Event.LOST_CONNECTION and len(worker.tasks) == 1:
            worker.running = False
        if event in (Event.DONE, Event.FAILED):
            worker.tasks.pop(0)
        return [(worker, task, event, value)]

    def _spawn(self) -> Worker:
        context: Any = multiprocessing.get_context(_START_METHOD)
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(self._work, theirs), daemon=True)
        process.start()
        theirs.close()
        self._workers.append(Worker(process, ours))
        return self._workers[-1]


def _serve(work: Work, pipe: Connection) -> None:
    line = Line(pipe)
    handle_ending(line.on_signal)
    threading.Thread(target=_die_with_parent, args=[line], daemon=True).start()
    with suppress(EOFError, ConnectionError):
        while True:
            task = pipe.recv()
            if isinstance(task, bool):  # the answer to a question that an interrupt cut short
                continue
            try:
                line.tell(Event.DONE, work(task, line))
            except KeyboardInterrupt:
                line.tell(Event.FAILED, ())  # the main process knows why
            except Exception as error:
                line.tell(Event.FAILED, problems_of(error))


def _die_with_parent(line: Line) -> None:
    """After a SIGKILL, nothing may live on to hold the run's locks or its connections."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)  # cancels the test's query, or ends its shell command
        wait_until(lambda: not line.at_work, _LAST_WORDS)
        os._exit(1)
