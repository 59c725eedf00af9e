"""Temporary folders that the next run removes if their own run cannot."""

import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

from pgregress.model.errors import harness_error
from pgregress.server.account import Account
from pgregress.server.locks import is_locked, try_lock
from pgregress.server.private.postmaster import LOG, stop_server

_PREFIX = "pgregress-"
_RANDOM_BYTES = 5
_LOCK = "run.lock"
_KEPT = "kept"
_MEMORY = Path("/dev/shm")
_ROOM = 4 << 30  # PostgreSQL's whole suite needs under one gigabyte
_LONGEST_PLACE = 56  # leaves room for a socket's name in the system's 104 bytes


class Scratch:
    """A folder that `account` may look into."""

    def __init__(self, account: Account) -> None:
        places = _places()
        for place in places:
            _sweep(place)
        place = next((each for each in places if _suits(each, account)), None)
        if not place:
            raise harness_error(
                "there is no temporary folder for the private server",
                "set TMPDIR to a short path that the server's account may enter",
            )
        self.path = place / (_PREFIX + os.urandom(_RANDOM_BYTES).hex())
        self.path.mkdir(0o700)
        # Named only once it is held, or another run could take the folder for a dead one's.
        self._lock = os.open(self.path / "new.lock", os.O_RDWR | os.O_CREAT, 0o600)
        try_lock(self._lock)
        (self.path / "new.lock").rename(self.path / _LOCK)
        account.show(self.path)

    def keep(self) -> None:
        """The folder now stays for as long as a server runs in it."""
        (self.path / _KEPT).touch()
        os.close(self._lock)

    def remove(self) -> None:
        remove_folder(self.path)
        os.close(self._lock)


def remove_folder(folder: Path) -> None:
    """Its lock goes last, so that a removal that is cut short is taken up again."""
    with suppress(FileNotFoundError):
        for entry in list(os.scandir(folder)):
            if entry.is_dir(follow_symlinks=False):
                shutil.rmtree(entry, ignore_errors=True)
    shutil.rmtree(folder, ignore_errors=True)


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


def _sweep(place: Path) -> None:
    """Removes this user's folders whose runs have died."""
    for folder in place.glob(_PREFIX + "[0-9a-f]" * 2 * _RANDOM_BYTES):
        with suppress(OSError):
            status = folder.lstat()
            mine = stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid()
            if mine and _is_abandoned(folder):
                stop_server(folder)
                remove_folder(folder)


def _is_abandoned(folder: Path) -> bool:
    lock = folder / _LOCK
    if not lock.exists() or is_locked(lock):
        return False
    return not ((folder / _KEPT).exists() and is_locked(folder / LOG))
