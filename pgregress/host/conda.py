"""This module installs conda-forge's PostgreSQL into the cache."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from itertools import count
from pathlib import Path

from pgregress.host.account import server_account
from pgregress.host.cache import cache_folder, cache_root, shared_cache_folder
from pgregress.host.files import build_stamp, exclusively, write_atomically
from pgregress.model.errors import harness_error
from pgregress.model.progress import Progress

_FOLDER = "postgresql"
# An installation cannot be moved, so it is made in place. This file marks it as complete.
_COMPLETE = "pgregress-complete"
SILENCE = 120  # An install is given up after this many seconds with no sign of progress.
_PROGRAMS = ("postgres", "initdb", "pg_config")
# PGXS reads these after the names of conda-forge's own tools, which are not on this machine.
# An older compiler refuses some of the warnings that conda-forge's asked for.
_OWN_TOOLS = """CC = cc
CXX = c++
CPP = cc -E
AR = ar
LD = ld
RANLIB = ranlib
STRIP = strip
AWK = awk
BISON = bison
FLEX = flex
PERL = perl
CFLAGS := -Wall $(filter-out -W%,$(CFLAGS))
CXXFLAGS := -Wall $(filter-out -W%,$(CXXFLAGS))
"""


def bindirs(version: str = "*") -> list[Path]:
    """Return the bin folders of the complete installations of a version such as 18 or 18.3."""
    if not (cache_root() / _FOLDER).is_dir():
        return []
    pattern = version if "." in version else f"{version}.*"
    marks = cache_folder(_FOLDER).glob(f"{pattern}/{_COMPLETE}")
    whole = (mark for mark in marks if mark.is_file() and mark.read_bytes() == _sizes(mark.parent))
    return [mark.parent / "bin" for mark in whole]


def install(version: str, progress: Progress) -> Path:
    """Install the newest release that `version` names, and return its bin folder."""
    folder = shared_cache_folder(_FOLDER, server_account())
    said = []
    # The installer gets its own process, because it leaves threads behind and the executor forks.
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, version, folder, str(SILENCE)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        umask=0o022,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
    ) as installer:
        try:
            for line in installer.stdout or ():
                if packages := re.fullmatch(r"(\d+)/(\d+)\n", line):
                    progress.advanced(int(packages[1]), int(packages[2]))
                else:
                    said.append(line.strip())
        except BaseException:
            installer.kill()
            raise
    if installer.returncode or not (found := bindirs(version)):
        raise harness_error(
            f"cannot install PostgreSQL {version} from conda-forge: {' '.join(said)}",
            "check the version and the network, or name an installation with --bindir",
        )
    return found[0]


def fit_for_building(bindir: Path) -> None:
    """If this is one of our installations, let PGXS build with this machine's own tools."""
    prefix = bindir.parent
    custom, header = prefix / "lib/pgxs/src/Makefile.custom", prefix / "include/xlocale.h"
    if prefix.parent != cache_root() / _FOLDER or build_stamp(custom)[1] == len(_OWN_TOOLS):
        return
    with suppress(OSError):  # The cache may be read-only.
        if sys.platform == "linux":  # Its headers ask for this one, which glibc has dropped.
            write_atomically(header, "#include <locale.h>\n")
        write_atomically(custom, _OWN_TOOLS)


def _sizes(prefix: Path) -> bytes:
    """Return the programs' sizes for the mark, so that damaged programs are installed again."""
    return str([build_stamp(prefix / "bin" / name)[1] for name in _PROGRAMS]).encode()


async def _fetch(version: str, folder: Path, silence: float) -> None:
    import asyncio  # These are slow to import, and only the installer's process needs them.

    import rattler

    installed, loop = count(1), asyncio.get_running_loop()
    deadline, step = asyncio.timeout(silence), "looking the version up"

    def extend_deadline() -> None:
        loop.call_soon_threadsafe(lambda: deadline.reschedule(loop.time() + silence))

    class InstallProgress(rattler.InstallerReporter):
        def on_transaction_operation_complete(self, operation: int) -> None:
            os.write(sys.stdout.fileno(), b"%d/%d\n" % (next(installed), len(records)))
            extend_deadline()

        def on_download_progress(self, *_: object) -> None:
            extend_deadline()

    downloads = folder / "downloads"
    try:
        async with deadline:
            records = await rattler.solve(
                ["conda-forge"],
                [f"postgresql {version}.*"],
                gateway=rattler.Gateway(cache_dir=downloads / "index"),
                virtual_packages=rattler.VirtualPackage.detect(),
            )
            exact = next(each.version for each in records if each.name.normalized == "postgresql")
            prefix = folder / str(exact)
            shutil.rmtree(prefix, ignore_errors=True)
            step = "downloading it"
            extend_deadline()
            await rattler.install(
                records,
                prefix,
                cache_dir=downloads / "packages",
                show_progress=False,
                reporter=InstallProgress(),  # type: ignore[abstract]
            )
    except TimeoutError:
        raise OSError(f"there was no answer for {silence:g} s while {step}") from None
    finally:
        # Installed files are hard links to these, so damage to one would return with a reinstall.
        shutil.rmtree(downloads, ignore_errors=True)
    (prefix / _COMPLETE).write_bytes(_sizes(prefix))


def _main(version: str, folder: Path, silence: float) -> None:
    import asyncio

    with exclusively(folder / "install.lock"):
        if bindirs(version):  # Another run installed it while we waited.
            return
        try:
            asyncio.run(_fetch(version, folder, silence))
        except Exception as error:  # The installer's errors share no base class.
            print(*str(error).split(), flush=True)
            os._exit(1)  # The installer's threads may still be waiting on the network.


if __name__ == "__main__":
    _main(sys.argv[1], Path(sys.argv[2]), float(sys.argv[3]))
