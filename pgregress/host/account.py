"""This module picks the account for a private server, because PostgreSQL refuses to be root."""

import os
import stat
import sys
from pathlib import Path
from typing import Any, NamedTuple

from pgregress.model.errors import harness_error

# "postgres" is not used, because a test could then read or wreck the machine's real clusters.
_UNPRIVILEGED = ("nobody", "daemon")


def is_root() -> bool:
    return sys.platform != "win32" and os.geteuid() == 0


class Account(NamedTuple):
    name: str = ""  # It is empty for the user's own account, which needs no switching.
    uid: int = -1
    gid: int = -1

    @property
    def borrowed(self) -> bool:
        return bool(self.name)

    @property
    def popen_options(self) -> dict[str, Any]:
        """Return the keywords that make subprocess run a program as this account."""
        return {"user": self.uid, "group": self.gid, "extra_groups": []} if self.borrowed else {}

    def make_folder(self, folder: Path) -> None:
        """Make a folder that only this account may use."""
        folder.mkdir(0o700)
        self.give(folder)

    def give(self, path: Path) -> None:
        if self.borrowed:
            os.chown(path, self.uid, self.gid, follow_symlinks=False)

    def let_read(self, path: Path) -> None:
        """Let the account read, but not change, a file or folder that we made."""
        if self.borrowed:
            os.chown(path, -1, self.gid)
            path.chmod(0o750 if path.stat().st_mode & stat.S_IXUSR else 0o640)

    def can_reach(self, path: Path) -> bool:
        """Return whether the account may enter every folder in `path`, up to the last."""
        if not self.borrowed:
            return True
        steps = {step for way in (path, path.resolve()) for step in (way, *way.parents)}
        return all(self._may(step.stat(), os.X_OK) for step in steps if step.is_dir())

    def must_reach(self, folder: Path, fix: str) -> None:
        if not self.can_reach(folder):
            cause = f'as root the server runs as "{self.name}", who may not enter this folder'
            raise harness_error(cause, fix, folder)

    def can_read(self, path: Path) -> bool:
        """Return whether the account may read `path`, whatever the folders above it allow."""
        wanted = os.R_OK | os.X_OK if path.is_dir() else os.R_OK
        return not self.borrowed or self._may(path.stat(), wanted)

    def _may(self, status: os.stat_result, wanted: int) -> bool:
        shift = 6 if status.st_uid == self.uid else 3 if status.st_gid == self.gid else 0
        return status.st_mode >> shift & wanted == wanted


def server_account() -> Account:
    if not is_root():
        return Account()
    import pwd  # Windows has no such module.

    for name in _UNPRIVILEGED:
        try:
            entry = pwd.getpwnam(name)
        except KeyError:
            continue
        return Account(name, entry.pw_uid, entry.pw_gid)
    raise harness_error(
        'PostgreSQL does not run as root, and there is no account "nobody" to run it as',
        "run pgregress as an ordinary user, or name a server with --dsn",
    )
