"""Saved states of a cluster, a file each: a line of facts, a blob, then a tar of the data folder.

One file is put in place atomically, and stays whole for whoever has it open when it is pruned.
"""

import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from pgregress.server.cache import cache_folder

FORMAT = 2
MAX_BYTES = 2 << 30  # of all archives together
_ABANDONED_AFTER = 3600  # seconds, for one that was never finished

Facts = tuple[str, str]  # the server's version and platform


class Archive(NamedTuple):
    tar: BinaryIO  # positioned at the tar's start
    facts: Facts
    blob: bytes | None  # None for a template


def archive_path(key: str) -> Path:
    return cache_folder("clusters") / f"{key}.{FORMAT}.cluster"


def open_archive(key: str) -> Archive | None:
    """None if it is missing or damaged."""
    path = archive_path(key)
    try:
        file = path.open("rb", buffering=0)
    except OSError:
        return None
    with suppress(OSError, ValueError, TypeError):
        status = os.fstat(file.fileno())
        if int(status.st_mtime) == _seal(status.st_size):
            with suppress(OSError):  # a read-only cache serves too
                os.utime(file.fileno(), (time.time(), status.st_mtime))
            server_version, platform, size = json.loads(file.readline(1000))
            blob = None if size is None else file.read(size)
            return Archive(file, (server_version, platform), blob)
    file.close()
    return None


def save_archive(key: str, data: Path, facts: Facts, blob: bytes | None = None) -> None:
    import tarfile

    path = archive_path(key)
    unfinished = path.with_suffix(f".{os.urandom(4).hex()}.part")
    try:
        with unfinished.open("xb") as file:
            header = json.dumps([*facts, None if blob is None else len(blob)])
            file.write(header.encode() + b"\n" + (blob or b""))
            with tarfile.open(fileobj=file, mode="w", format=tarfile.GNU_FORMAT) as tar:
                for entry in sorted(data.iterdir()):
                    tar.add(entry, entry.name)
            file.flush()
            os.fsync(file.fileno())
        os.utime(unfinished, (time.time(), _seal(unfinished.stat().st_size)))
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
    _prune(path)


def _seal(size: int) -> int:
    """An archive's modification time. Any later write changes it, and no checksum must be read."""
    return 1_000_000_000 + size // 512 * 2


def _prune(newest: Path) -> None:
    """Removes the least recently used."""
    statuses = {}
    for path in newest.parent.iterdir():
        with suppress(FileNotFoundError):
            statuses[path] = path.stat()
    total = 0
    for path, status in sorted(statuses.items(), key=lambda item: -item[1].st_atime):
        if path.suffix == ".cluster":
            total += status.st_size
            unwanted = total > MAX_BYTES and path != newest
        else:
            unwanted = path.suffix == ".part" and time.time() - status.st_ctime > _ABANDONED_AFTER
        if unwanted:
            path.unlink(missing_ok=True)
