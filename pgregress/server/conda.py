"""Installs conda-forge's PostgreSQL into the cache."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from pgregress.model.errors import harness_error
from pgregress.server.account import server_account
from pgregress.server.cache import cache_folder, cache_root
from pgregress.server.locks import exclusively

_FOLDER = "postgresql"
# An installation cannot be moved, so it is made in place and marked when whole.
_COMPLETE = "pgregress-complete"


def bindirs(version: str = "*") -> list[Path]:
    if not (cache_root() / _FOLDER).is_dir():
        return []
    return [mark.parent / "bin" for mark in _folder().glob(f"{version}/{_COMPLETE}")]


def install(version: str, works: Callable[[Path], bool]) -> Path:
    """The bindir of the newest release that `version` names. A damaged one is installed again."""
    folder, account = _folder(), server_account()
    if not account.can_reach(folder):
        raise harness_error(
            f'as root the server runs as "{account.name}", who may not enter this folder',
            "unset PGREGRESS_CACHE, or set it to a folder that others may enter",
            folder,
        )
    with exclusively(folder / "install.lock"):
        # Another run may have installed it while we waited.
        for bindir in bindirs(version) + bindirs(f"{version}.*"):
            if works(bindir):
                return bindir
        # In a process of its own: the installer leaves threads behind, and the runner forks.
        done = subprocess.run(
            [sys.executable, "-P", "-m", __name__, version, folder],
            capture_output=True,
            text=True,
            umask=0o022,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
        )
    if done.returncode:
        raise harness_error(
            f"cannot install PostgreSQL {version} from conda-forge: {done.stderr.strip()}",
            "check the version and the network, or name an installation with --bindir",
        )
    return Path(done.stdout.strip())


def _folder() -> Path:
    return cache_folder(_FOLDER, 0o755)


async def _fetch(version: str, folder: Path) -> Path:
    import rattler

    downloads = folder / "downloads"
    try:
        records = await rattler.solve(
            ["conda-forge"],
            [f"postgresql {version}.*"],
            gateway=rattler.Gateway(cache_dir=downloads / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        exact = next(each.version for each in records if each.name.normalized == "postgresql")
        prefix = folder / str(exact)
        shutil.rmtree(prefix, ignore_errors=True)
        await rattler.install(
            records, prefix, cache_dir=downloads / "packages", show_progress=False
        )
    finally:
        # Installed files are hard links to these, so damage to one would return with a reinstall.
        shutil.rmtree(downloads, ignore_errors=True)
    (prefix / _COMPLETE).touch()
    return prefix / "bin"


if __name__ == "__main__":
    import asyncio

    try:
        print(asyncio.run(_fetch(sys.argv[1], Path(sys.argv[2]))), flush=True)
    except Exception as error:  # the installer's errors share no base class
        sys.exit(" ".join(str(error).split()))
