"""This module makes temporary folders that the next run removes if their own run cannot."""

import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

from pgregress.host.account import Account
from pgregress.host.files import is_locked, try_lock
from pgregress.model.errors import harness_error
from pgregress.server.private.postmaster import LOG, stop_server

_PREFIX = "pgregress-"
_RANDOM_BYTES = 5
_LOCK = "run.lock"
_KEPT = "kept"
_MEMORY = Path("/dev/shm")
_ROOM = 4 << 30
_MEMORY_LIMIT = 3000  # This is in megabytes. PostgreSQL's whole suite needs under one thousand.
_LIMIT_VARIABLE = "PGREGRESS_MAX_CLUSTER_MB"
_LONGEST_PLACE = 56  # This leaves room for a socket's name in the system's 104 bytes.


class TempFolder:
    """A TempFolder is locked by this process. No other will touch it until it is released."""

    def __init__(self, path: Path, lock: int) -> None:
        self.path = path
        self._lock = lock

    @classmethod
    def create(cls, account: Account, may_use_memory: bool = True) -> "TempFolder":
        """Make a folder that `account` may look into. Dead runs' folders are removed first."""
        sweep()
        places = (each for each in _places() if may_use_memory or each != _MEMORY)
        home = next((each for each in places if _suits(each, account)), None)
        if not home:
            raise harness_error(
                "there is no temporary folder for the private server",
                "set TMPDIR to a short path that the server's account may enter",
            )
        path = home / (_PREFIX + os.urandom(_RANDOM_BYTES).hex())
        path.mkdir(0o700)
        # The lock gets its name once it is held, or another run could think this run is dead.
        lock = os.open(path / "new.lock", os.O_RDWR | os.O_CREAT, 0o600)
        try_lock(lock)
        (path / "new.lock").rename(path / _LOCK)
        account.let_read(path)
        return cls(path, lock)

    @classmethod
    def take(cls, path: Path) -> "TempFolder | None":
        """Lock an existing folder. Return None if another process holds it, or it is gone."""
        try:
            lock = os.open(path / _LOCK, os.O_RDWR)
        except OSError:
            return None
        if try_lock(lock):
            return cls(path, lock)
        os.close(lock)
        return None

    @property
    def limit(self) -> int:
        """Return the megabytes that a cluster here may take, or 0 for no limit."""
        chosen = os.environ.get(_LIMIT_VARIABLE, "").strip()
        if chosen and not chosen.isdecimal():
            raise harness_error(f'{_LIMIT_VARIABLE} is "{chosen}", not a number of megabytes')
        return int(chosen) if chosen else _MEMORY_LIMIT if self.path.parent == _MEMORY else 0

    def keep(self, record: Path) -> None:
        """Have the folder outlive this process, while its server runs and `record` names it."""
        (self.path / _KEPT).unlink(missing_ok=True)
        (self.path / _KEPT).symlink_to(record)

    def remove(self) -> None:
        """Remove the subfolders before the lock, so that a later run can finish the removal."""
        with suppress(FileNotFoundError):
            for folder in filter(Path.is_dir, list(self.path.iterdir())):
                shutil.rmtree(folder, ignore_errors=True)
        shutil.rmtree(self.path, ignore_errors=True)

    def release(self) -> None:
        os.close(self._lock)


def _places() -> list[Path]:
    chosen = [Path(os.environ["TMPDIR"]).absolute()] if os.environ.get("TMPDIR") else []
    return [place for place in (*chosen, _MEMORY, Path("/tmp")) if place.is_dir()]


def _suits(place: Path, account: Account) -> bool:
    if place == _MEMORY and shutil.disk_usage(place).free < _ROOM:
        return False
    name = os.fsencode(place)
    # The server and libpq both split a list of socket folders at commas.
    plain = len(name) <= _LONGEST_PLACE and not set(name) & set(b',"')
    return plain and os.access(place, os.W_OK) and account.can_reach(place)


def sweep() -> None:
    """Remove this user's folders whose runs have died, or whose kept server has no record."""
    pattern = _PREFIX + "[0-9a-f]" * 2 * _RANDOM_BYTES
    for folder in (each for place in _places() for each in place.glob(pattern)):
        with suppress(OSError):
            status = folder.lstat()
            mine = stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid()
            if mine and not _is_kept(folder) and (held := TempFolder.take(folder)):
                if not _is_kept(folder):  # Its holder may have been restarting the server.
                    stop_server(folder)
                    held.remove()
                held.release()


def _is_kept(folder: Path) -> bool:
    record = folder / _KEPT
    named = record.exists() and folder.name.encode() in record.read_bytes()
    return named and is_locked(folder / LOG)
