"""This module keeps a pool of long-lived processes, each of which runs one test at a time.

Threads would share one interpreter and one libpq environment, and a process for each test would
cost more than a small test does. So workers are forked on demand, and kept.
"""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from enum import Enum, auto
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any

from msgspec import Struct

from pgregress.host.exceptions import problems_of
from pgregress.host.processes import wait_until
from pgregress.host.signals import handle_ending
from pgregress.model.errors import Problem

# macOS's system libraries do not survive a plain fork, and Windows has none.
_START_METHOD = {"linux": "fork", "win32": "spawn"}.get(sys.platform, "forkserver")
_LAST_WORDS = 1.0  # seconds


class Event(Enum):
    """An Event is what a worker tells the main process about its job."""

    LOST_CONNECTION = auto()  # It waits for an answer: whether to go on.
    LEAVING = auto()  # It has closed its connection, so the next test may open one.
    RAN = auto()  # Its backend is gone, so the next test may begin while this one is judged.
    DONE = auto()  # This comes with the result.
    FAILED = auto()  # This comes with the problems.


class WorkerChannel:
    """A WorkerChannel is a worker's end of its pipe to the main process."""

    def __init__(self, pipe: Connection) -> None:
        self.at_work = False  # with the server
        self._pipe = pipe
        self._interruptible = False
        self._interrupted = False

    def tell(self, event: Event, value: object = None) -> None:
        self._pipe.send((event, value))

    def listen(self) -> bool:
        """Wait for the main process to say whether to go on."""
        return bool(self._pipe.recv())

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """Let a signal stop this block, once. All else that a worker does is brief."""
        self.at_work = True
        try:
            self._allow_interrupt()
            yield
        finally:
            self.at_work = self._interruptible = False

    @contextmanager
    def shielded(self) -> Iterator[None]:
        """Make a signal wait for the end of this block."""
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


Work = Callable[[Any, WorkerChannel], object]


class Worker(Struct, eq=False):
    process: BaseProcess
    pipe: Connection
    busy: bool = False

    def send(self, message: object) -> None:
        with suppress(OSError):  # A dead worker shows among the pool's next events.
            self.pipe.send(message)


class Pool:
    """A Pool gives each job to a worker process, which calls `work` with it."""

    def __init__(self, work: Work) -> None:
        self._work = work
        self._workers: list[Worker] = []

    def start(self, job: object) -> Worker:
        worker = next((each for each in self._workers if not each.busy), None) or self.add_worker()
        worker.busy = True
        worker.send(job)
        return worker

    def events(self, timeout: float) -> list[tuple[Worker, Event, Any]]:
        busy = [worker for worker in self._workers if worker.busy]
        ready = wait([worker.pipe for worker in busy], timeout)
        return [(worker, *self._read(worker)) for worker in busy if worker.pipe in ready]

    def close(self) -> None:
        for worker in self._workers:
            worker.process.kill()
        for worker in self._workers:
            worker.process.join()
            worker.pipe.close()

    def _read(self, worker: Worker) -> tuple[Event, Any]:
        try:
            event, value = worker.pipe.recv()
        except (EOFError, OSError):
            worker.process.join()
            self._workers.remove(worker)
            cause = f"the process running it ended with status {worker.process.exitcode}"
            return Event.FAILED, (Problem(cause, "see whether the machine ran out of memory"),)
        worker.busy = event not in (Event.DONE, Event.FAILED)
        return event, value

    def add_worker(self) -> Worker:
        context: Any = multiprocessing.get_context(_START_METHOD)
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(self._work, theirs), daemon=True)
        # A member of a multiprocessing.Pool may have no children, lest they be orphaned. Ours end
        # with their parent.
        parent = multiprocessing.current_process()
        was_daemon, parent.daemon = parent.daemon, False
        try:
            process.start()
        finally:
            parent.daemon = was_daemon
        theirs.close()
        self._workers.append(Worker(process, ours))
        return self._workers[-1]


def _serve(work: Work, pipe: Connection) -> None:
    channel = WorkerChannel(pipe)
    handle_ending(channel.on_signal)
    threading.Thread(target=_die_with_parent, args=[channel], daemon=True).start()
    with suppress(EOFError, ConnectionError):
        while True:
            job = pipe.recv()
            if isinstance(job, bool):  # An interrupt cut short the wait for this answer.
                continue
            try:
                channel.tell(Event.DONE, work(job, channel))
            except KeyboardInterrupt:
                channel.tell(Event.FAILED, ())  # the main process knows why
            except Exception as error:
                channel.tell(Event.FAILED, problems_of(error))


def _die_with_parent(channel: WorkerChannel) -> None:
    """End this worker when the main process is killed, so that it holds no lock or connection."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)  # cancels the test's query, or ends its shell command
        wait_until(lambda: not channel.at_work, _LAST_WORDS)
        os._exit(1)
