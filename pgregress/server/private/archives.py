"""This module saves the states of a cluster in the cache, as one file each.

The file has a JSON line, a blob, a tar of the data folder, and a CRC. Being one file, it is put in
place atomically, and stays whole for whoever has it open when it is pruned.
"""

import json
import os
import shutil
import subprocess
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from pgregress.host.cache import cache_folder
from pgregress.model.errors import harness_error
from pgregress.model.text import shown

FORMAT = 3
MAX_BYTES = 2 << 30  # All archives together may take this much.
_CRC_OF_INTACT = 0x2144DF1C  # Any bytes that end in their own CRC have this CRC.
_ABANDONED_AFTER = 3600  # An unfinished archive is removed after this many seconds.

Facts = tuple[str, str]  # These are the server's version and platform.


class Archive(NamedTuple):
    key: str
    tar: BinaryIO  # It is positioned at the tar's start.
    facts: Facts
    blob: bytes | None  # An empty cluster has None.


def archive_path(key: str) -> Path:
    return cache_folder("clusters") / f"{key}.{FORMAT}.cluster"


def open_archive(key: str) -> Archive | None:
    """Open an archive. Return None if it is missing or has been written to since it was saved."""
    path = archive_path(key)
    try:
        file = path.open("rb", buffering=0)
    except OSError:
        return None
    with suppress(OSError, ValueError, TypeError):
        status = os.fstat(file.fileno())
        if int(status.st_mtime) == _sealed_mtime(status.st_size):
            with suppress(OSError):  # A read-only cache can be used too.
                os.utime(file.fileno(), (time.time(), status.st_mtime))
            server_version, platform, size, crc = json.loads(file.readline(1000))
            blob = None if size is None else file.read(size)
            if zlib.crc32(blob or b"") == crc:
                return Archive(key, file, (server_version, platform), blob)
    file.close()
    return None


def reopen_archive(key: str) -> Archive:
    if archive := open_archive(key):
        return archive
    raise harness_error("a cached cluster was removed during the run", "run it again")


def save_briefly(file: Path, data: Path, facts: Facts) -> Callable[[], Archive]:
    """Save a cluster in a file that only this run uses. Return a function that opens it."""
    done = subprocess.run(["tar", "-cf", file, "-C", data, "."], capture_output=True)
    if done.returncode:
        raise harness_error(f"cannot copy the private cluster: {shown(done.stderr).strip()}")
    return lambda: Archive("", file.open("rb", buffering=0), facts, b"")


def save_archive(key: str, data: Path, facts: Facts, blob: bytes | None = None) -> None:
    import tarfile  # Most runs save nothing, and need not wait for it.

    path = archive_path(key)
    unfinished = path.with_suffix(f".{os.urandom(4).hex()}.part")
    try:
        with unfinished.open("x+b") as file:
            header = json.dumps(
                [*facts, None if blob is None else len(blob), zlib.crc32(blob or b"")]
            )
            file.write(header.encode() + b"\n" + (blob or b""))
            with tarfile.open(fileobj=file, mode="w", format=tarfile.GNU_FORMAT) as tar:
                for entry in sorted(data.iterdir()):
                    tar.add(entry, entry.name)
            file.write(_checksum(file).to_bytes(4, "little"))
            file.flush()
            os.fsync(file.fileno())
        os.utime(unfinished, (time.time(), _sealed_mtime(unfinished.stat().st_size)))
        shutil.rmtree(path, ignore_errors=True)  # Damage may have left a folder there.
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
    _prune(path)


def discard_if_damaged(key: str) -> bool:
    """Read the whole archive, and delete it and return True if its CRC is wrong."""
    path = archive_path(key)
    with suppress(OSError):
        with path.open("rb") as file:
            damaged = _checksum(file) != _CRC_OF_INTACT
        if damaged:
            path.unlink()
            return True
    return False


def _checksum(file: BinaryIO) -> int:
    file.seek(0)
    crc = 0
    while block := file.read(1 << 20):
        crc = zlib.crc32(block, crc)
    return crc


def _sealed_mtime(size: int) -> int:
    """Return the time to stamp an archive with, which shows later writes faster than a CRC."""
    return 1_000_000_000 + size // 512 * 2


def _prune(newest: Path) -> None:
    """Remove the least recently used archives beyond MAX_BYTES, and abandoned unfinished ones."""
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
            with suppress(OSError):
                path.unlink()
