"""This module writes files whole, fingerprints them, and locks them between processes."""

import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pgregress.model.errors import harness_error
from pgregress.model.text import digest

_LONGEST_WAIT = 900  # This is in seconds. Another run may be installing PostgreSQL.


def write_atomically(path: Path, content: str | bytes, durable: bool = True) -> None:
    """Replace a file so that readers see the old content or the new, and never a part.

    The file keeps its mode, a symbolic link is written through, and missing folders are made.
    `durable` waits for the disk, which a file that can be made again does without.
    """
    target = path.resolve() if path.is_symlink() else path
    draft = target.with_name(f".pgregress-{os.urandom(6).hex()}.tmp")
    try:
        os.makedirs(target.parent, exist_ok=True)
        with draft.open("xb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except BaseException as error:
        if os.path.lexists(draft):
            draft.unlink()
        if isinstance(error, OSError):
            error.filename, error.filename2 = str(path), None
        raise


def read_file(path: Path) -> bytes:
    """Return the content of a regular file. A named pipe would keep the reader waiting for ever."""
    if path.is_fifo():
        raise harness_error("this is a named pipe", "put a regular file in its place", path)
    return path.read_bytes()


def files_under(
    folder: Path, and_folders: bool = False, skip: Callable[[Path], bool] | None = None
) -> list[str]:
    """Return the relative path of each file in a folder, at any depth and through links.

    The sub-folders for which `skip` is true are passed over.
    """
    found: list[str] = []
    for parent, folders, files in os.walk(folder, onerror=_unless_absent, followlinks=True):
        above = map(os.path.realpath, Path(parent).parents)
        if os.path.islink(parent) and os.path.realpath(parent) in above:  # A link leads back up.
            folders.clear()
            continue
        if skip:
            folders[:] = (name for name in folders if not skip(Path(parent, name)))
        prefix = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
        found += (prefix + name for name in (files + folders if and_folders else files))
    return sorted(found)


def _unless_absent(error: OSError) -> None:
    """Raise an error for a folder that cannot be read, or its tests would silently not run."""
    if not isinstance(error, FileNotFoundError):
        raise error


def content_digest(path: Path) -> str:
    """Return the digest of a file's content, or a word for what is there in its place."""
    if path.is_file():
        return digest(path.read_bytes())
    return "folder" if path.is_dir() else "absent"


def build_stamp(path: Path) -> tuple[str, int, int]:
    """Return what changes when a file is rebuilt, and stays when it is only copied or linked."""
    try:
        status = path.stat()
    except OSError:
        return str(path), 0, 0
    return str(path), status.st_size, status.st_mtime_ns


def make_ignored_folder(folder: Path) -> Path:
    """Make a folder that ignores itself in git, and return it."""
    folder.mkdir(parents=True, exist_ok=True)
    ignore = folder / ".gitignore"
    if not (ignore.exists() and ignore.stat().st_size):  # A full disk leaves it empty.
        ignore.write_text("*\n")
    return folder


@contextmanager
def exclusively(lock_file: Path) -> Iterator[None]:
    """Wait until no other process is doing the piece of work that `lock_file` stands for."""
    from filelock import FileLock, Timeout  # It is slow to import, and most runs take no lock.

    try:
        held = FileLock(lock_file).acquire(_LONGEST_WAIT)
    except Timeout:
        cause = f"another process has held this lock for {_LONGEST_WAIT // 60} minutes"
        raise harness_error(cause, "end that process", lock_file) from None
    with held:
        yield


def try_lock(descriptor: int) -> bool:
    """Lock an open file, as a sign of life, and return False if another process has locked it.

    The lock passes to child processes with the descriptor. The system frees it when the last copy
    is closed, however the processes end.
    """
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
    """Return whether a process holds `try_lock`'s lock on the file. This needs POSIX."""
    import fcntl

    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False
