"""Locks that tell whether a process lives: the system frees them however it ends.

Unlike a lock object's, they pass to child processes with the open file, and need no slow import.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def try_lock(descriptor: int) -> bool:
    """Holds until every copy of `descriptor` is closed."""
    try:
        if sys.platform == "win32":
            import msvcrt

            # Windows keeps others from the locked bytes, so lock one far past the end.
            os.lseek(descriptor, 1 << 30, os.SEEK_SET)
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True


def is_locked(path: Path) -> bool:
    """For POSIX. Two who ask at once do not take each other for the holder."""
    import fcntl

    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


@contextmanager
def exclusively(path: Path) -> Iterator[None]:
    """Waits for other processes to finish the same piece of work."""
    from filelock import FileLock

    with FileLock(path, mode=0o600):
        yield
