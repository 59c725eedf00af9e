"""This module finds the cache, which keeps installations, clusters and journals between runs."""

import os
import shutil
import stat
import sys
import time
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from pgregress.host.account import Account, is_root
from pgregress.model.errors import harness_error
from pgregress.model.text import digest

_VARIABLE = "PGREGRESS_CACHE"
_MOVE_IT = f"set {_VARIABLE} to a folder of your own"
# Root's home is closed to the account that runs its servers.
_ROOTS_CACHE = Path("/var/cache/pgregress")
_LITTLE_ROOM = 64 << 20  # This is about the size of one empty cluster.


def cache_root() -> Path:
    if chosen := os.environ.get(_VARIABLE):
        return Path(chosen).expanduser().resolve()
    if is_root():
        return _ROOTS_CACHE
    return user_cache_path("pgregress", appauthor=False)


def cache_folder(name: str, mode: int = 0o700) -> Path:
    """Return one folder of the cache, and make it on first use."""
    folder = cache_root() / name
    try:
        _make(folder, mode)
    except OSError as error:
        raise harness_error(f"cannot make the cache: {error.strerror}", _MOVE_IT, folder) from None
    _check_trust(folder)
    return folder


def shared_cache_folder(name: str, account: Account) -> Path:
    """Return a folder of the cache that the server's account can read."""
    folder = cache_folder(name, 0o755)
    account.must_reach(folder, f"unset {_VARIABLE}, or set it to a folder that others may enter")
    return folder


def key_of(*parts: object) -> str:
    """Return a name for a cache entry. Each part must have the same repr in every process."""
    return digest(repr(parts).encode())


def remove_unused(folder: Path, seconds: float) -> None:
    """Remove the entries of a folder of the cache that have not been touched for that long."""
    for entry in folder.iterdir():
        with suppress(OSError):
            if time.time() - entry.stat().st_mtime > seconds:
                shutil.rmtree(entry)


def is_nearly_full(folder: Path | str) -> bool:
    return os.path.isdir(folder) and shutil.disk_usage(folder).free < _LITTLE_ROOM


def _make(folder: Path, mode: int) -> None:
    if folder.is_dir():
        return
    _make(folder.parent, 0o755)
    folder.mkdir(mode, exist_ok=True)
    if is_root():
        folder.chmod(mode)  # The umask must not close it to the server's account.


def _check_trust(folder: Path) -> None:
    """Refuse a cache that others can write to: we run its programs, and obey its journals."""
    if sys.platform == "win32":
        return
    for each in (folder, folder.parent):
        status = each.stat()
        shared = status.st_mode & stat.S_IWOTH and not status.st_mode & stat.S_ISVTX
        if shared or status.st_uid not in (0, os.geteuid()):
            raise harness_error("another user can write to this cache", _MOVE_IT, each)
