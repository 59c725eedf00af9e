"""This module finds this machine's PostgreSQL installations, and chooses one for a run."""

import glob
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from pgregress.host import conda
from pgregress.host.account import server_account
from pgregress.host.files import build_stamp
from pgregress.host.processes import run_briefly
from pgregress.model.errors import harness_error
from pgregress.model.progress import Progress

DEFAULT_VERSION = "18"
OLDEST_MAJOR = 13

_PACKAGED = (
    "/usr/lib/postgresql/*/bin",
    "/usr/pgsql-*/bin",
    "/usr/libexec/postgresql*",
    "/usr/local/pgsql/bin",
    "/opt/homebrew/opt/postgresql*/bin",
    "/usr/local/opt/postgresql*/bin",
    "/Applications/Postgres.app/Contents/Versions/[0-9]*/bin",
)


class Installation(NamedTuple):
    bindir: Path
    version: str  # Examples are "18.3" and "19devel".
    # These are None if the package leaves pg_config out.
    sharedir: Path | None = None
    pkglibdir: Path | None = None

    @property
    def major(self) -> int:
        return version_numbers(self.version)[0]

    @property
    def fingerprint(self) -> object:
        """Return a value that changes when the server is rebuilt or upgraded."""
        catalog = [self.sharedir / "postgres.bki"] if self.sharedir else []
        return list(map(build_stamp, (self.bindir / "postgres", self.bindir / "initdb", *catalog)))


def version_numbers(version: str) -> tuple[int, ...]:
    """Return the leading numbers: (18, 3) for "18.3 (Debian)", and (19,) for "19beta1"."""
    leading = re.match(r"[0-9]+(\.[0-9]+)*", version)
    return tuple(map(int, leading[0].split("."))) if leading else ()


def is_version(version: str, wanted: str) -> bool:
    """Return whether `version` is the one wanted: "18.3" fits "18" and "18.3", not "18.30"."""
    numbers = version_numbers(wanted)
    return bool(numbers) and version_numbers(version)[: len(numbers)] == numbers


def choose_installation(bindir: Path | None, pg: str | None, progress: Progress) -> Installation:
    """Use `bindir`, else version `pg`, else pg_config's, else the newest, else install one."""
    if bindir:
        chosen = _named(bindir)
    else:
        chosen = existing_installation(pg) or _install((pg or DEFAULT_VERSION).strip(), progress)
    conda.fit_for_building(chosen.bindir)
    return chosen


def existing_installation(pg: str | None) -> Installation | None:
    """Return the installation of that version, or with none given the default one."""
    if not pg:
        return default_installation()
    check_version(version := pg.strip())
    fitting = (each for each in _candidates(version) if each and is_version(each.version, version))
    return next(fitting, None)


def default_installation() -> Installation | None:
    return _on_path() or next(iter(installed()), None)


def installed() -> list[Installation]:
    """Return every usable installation, the newest first."""
    return _newest_first([_on_path(), *map(_usable, (*conda.bindirs(), *_packaged()))])


def _newest_first(found: Iterable[Installation | None]) -> list[Installation]:
    distinct = {each.bindir.resolve(): each for each in found if each}
    return sorted(distinct.values(), key=lambda each: version_numbers(each.version), reverse=True)


def _packaged() -> list[Path]:
    return [Path(each) for pattern in _PACKAGED for each in glob.glob(pattern)]


def _named(bindir: Path) -> Installation:
    found = _inspect(bindir)
    if not found:
        hint = f"try {bindir / 'bin'}" if _has_server(bindir / "bin") else ""
        raise harness_error(
            "no working postgres and initdb in this folder",
            hint or "give --bindir the folder that `pg_config --bindir` prints",
            bindir,
        )
    _check_age(found.version)
    server_account().must_reach(
        bindir, "run as an ordinary user, or install PostgreSQL where others may read it"
    )
    return found


def check_version(version: str) -> None:
    if not re.fullmatch(r"[0-9]{1,3}(\.[0-9]{1,3})?", version):
        raise harness_error(f'"{version}" is not a PostgreSQL version such as 17 or 18.3')
    _check_age(version)


def _install(version: str, progress: Progress) -> Installation:
    with progress.waiting(f"Installing PostgreSQL {version}"):
        return _named(conda.install(version, progress))


def _check_age(version: str) -> None:
    if version_numbers(version)[0] < OLDEST_MAJOR:
        raise harness_error(
            f"a private server must be PostgreSQL {OLDEST_MAJOR} or newer, not {version}",
            "start it yourself and name it with --dsn",
        )


def _candidates(version: str) -> Iterator[Installation | None]:
    """Yield installations, the best first. It is lazy because inspecting one starts a process."""
    if "." in version:
        yield from map(_usable, conda.bindirs(version))
    yield _on_path()  # `make install` puts the user's extension into this one.
    yield from _newest_first(map(_usable, (*conda.bindirs(version), *_packaged())))


def _on_path() -> Installation | None:
    pg_config = shutil.which("pg_config")
    if not pg_config:
        return None
    beside = Path(pg_config).resolve().parent
    if _has_server(beside):
        return _usable(beside)
    # This is a distribution's wrapper, or the pg_config of a client-only package.
    answer = _ask(Path(pg_config), "--bindir")
    return _usable(Path(answer[0])) if answer else None


def _usable(bindir: Path) -> Installation | None:
    found = _inspect(bindir)
    fits = found and found.major >= OLDEST_MAJOR and server_account().can_reach(bindir)
    return found if fits else None


def _has_server(bindir: Path) -> bool:
    return all(os.access(bindir / program, os.X_OK) for program in ("postgres", "initdb"))


def _inspect(bindir: Path) -> Installation | None:
    if not _has_server(bindir):
        return None
    answer = _ask(bindir / "pg_config", "--version", "--sharedir", "--pkglibdir")
    title, *folders = answer or _ask(bindir / "postgres", "--version") or [""]
    version = re.search(r" ([0-9][\w.]*)", title)
    return Installation(bindir, version[1], *map(Path, folders)) if version else None


def _ask(program: Path, *flags: str) -> list[str]:
    """Return the lines that a program prints, or none if it fails."""
    try:
        done = run_briefly([program, *flags])
    except OSError:
        return []
    return [] if done.returncode else os.fsdecode(done.stdout).splitlines()
