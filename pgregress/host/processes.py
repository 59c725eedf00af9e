"""This module waits for other processes, and ends them."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, TypeVar

from pgregress.model.errors import harness_error

T = TypeVar("T")


def wait_until(done: Callable[[], T], timeout: float, pause: float = 0.0005) -> T:
    """Call `done` until its answer is true or time runs out, and return the last answer.

    It polls most often at first, since servers mostly start and stop within milliseconds.
    """
    started = time.monotonic()
    while not (answer := done()) and (waited := time.monotonic() - started) < timeout:
        time.sleep(pause + min(waited / 50, 0.1))
    return answer


def output_sizes(process: "subprocess.Popen[bytes]", outputs: Iterable[IO[bytes]]) -> Iterator[int]:
    """Yield how much the process has written, twenty times a second until it ends."""
    while True:
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.05)
            return
        yield sum(os.fstat(file.fileno()).st_size for file in outputs)


def kill_group(process: "subprocess.Popen[bytes]") -> None:
    """Kill a process that leads its own session, with its children, unless it has ended."""
    if process.poll() is None:
        if hasattr(os, "killpg"):
            os.killpg(process.pid, signal.SIGKILL)
        else:
            process.kill()
        process.wait()


def end_group(process: "subprocess.Popen[bytes]", grace: float = 0.5) -> None:
    """End a process that leads its own session, and all of its group that has outlived it."""

    def is_gone(number: int = 0) -> bool:
        process.poll()
        try:
            os.killpg(process.pid, number)
        except (ProcessLookupError, PermissionError):
            return True
        return False

    if not hasattr(os, "killpg"):
        process.kill()
    elif not is_gone(signal.SIGTERM) and not wait_until(is_gone, grace):
        is_gone(signal.SIGKILL)
    process.wait()


def run_briefly(command: Sequence[str | Path], **how: Any) -> "subprocess.CompletedProcess[bytes]":
    """Run a program that should answer at once, with no input, and capture its output."""
    how = {"timeout": 60, "stdin": subprocess.DEVNULL, "capture_output": True} | how
    try:
        return subprocess.run(command, **how)
    except subprocess.TimeoutExpired:
        cause = f"`{' '.join(map(str, command))}` did not end within {how['timeout']} s"
        raise harness_error(cause) from None


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
