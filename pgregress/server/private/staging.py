"""Copies of a user's files, for a server that cannot read them where they are.

A copy's path depends only on its sources, so results and snapshots that hold it repeat.
"""

import os
import re
import shutil
import struct
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from pgregress.host.account import Account
from pgregress.host.cache import key_of, shared_cache_folder, stamp

LIBRARY_SUFFIXES = (".so", ".dylib")

_UNUSED_FOR = 24 * 3600  # seconds until a copy is removed
_USES_SRCDIR = rb"PG_ABS_SRCDIR|\\i(?:r|nclude|nclude_relative)?\s"
_ACL_VERSION = b"\2\0\0\0"
_OWNER_GROUP_OTHERS = (0x01, 0x04, 0x20)

Layout = Mapping[Path, Path]  # a place in the staged folder, and its source


def staged_srcdir(srcdir: Path, scripts: Iterable[bytes], account: Account) -> Path:
    """A suite's folder may be a whole project: only data/ and what the scripts name are copied."""
    text = b"\n".join(script for script in scripts if re.search(_USES_SRCDIR, script))
    if not text:
        return srcdir
    entries = [entry for entry in sorted(srcdir.iterdir()) if not entry.name.startswith(".")]
    wanted = [e for e in entries if e.name == "data" or b"/" + os.fsencode(e.name) in text]
    needed = [path for entry in wanted for path in _tree(entry)]
    if not needed or _readable(srcdir, needed, account):
        return srcdir
    copies = {path.relative_to(srcdir): path for path in needed if path.is_file()}
    links = {Path(entry.name): entry for entry in entries if entry not in wanted}
    return assemble(copies, links, account)


def staged_libraries(folder: Path, account: Account) -> Path:
    if not folder.is_dir():
        return folder
    libraries = [file for file in sorted(folder.iterdir()) if file.suffix in LIBRARY_SUFFIXES]
    if _readable(folder, libraries, account):
        return folder
    return assemble({Path(file.name): file for file in libraries}, {}, account)


@contextmanager
def staged_builddir(builddir: Path, home: Path, account: Account) -> Iterator[Path]:
    """A folder that both the server and the tests can write to. Its files end up in `builddir`."""
    staged = home / f"build-{os.urandom(4).hex()}"
    staged.mkdir(0o700)
    _share_new_files(staged)
    account.make_folder(staged / "results")
    account.give(staged)
    try:
        yield staged
        for folder, _, names in os.walk(staged):
            for file in (Path(folder, name) for name in names):
                target = builddir / file.relative_to(staged)
                if file.is_file() and not file.is_symlink() and not target.exists():
                    target.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(file, target)
    finally:
        shutil.rmtree(staged, ignore_errors=True)


def assemble(
    copies: Layout,
    links: Layout,
    account: Account,
    adjust: Callable[[Path, Path], None] | None = None,
) -> Path:
    """A cached folder of copied files and symbolic links, which `account` can read.

    `adjust` gets a new folder and its future path. It must keep the files' sizes and times.
    """
    sources = [(str(place), stamp(source)) for place, source in copies.items()]
    folder = shared_cache_folder("staged", account) / key_of(sources, sorted(links.items()))
    if not _is_intact(folder, copies, links):
        _prune(folder.parent)
        unfinished = folder.with_suffix(f".{os.urandom(4).hex()}")
        try:
            _fill(unfinished, copies, links, account)
            if adjust:
                adjust(unfinished, folder)
            if not _is_intact(folder, copies, links):  # by now, through another run
                shutil.rmtree(folder, ignore_errors=True)
                with suppress(OSError):
                    unfinished.rename(folder)
        finally:
            shutil.rmtree(unfinished, ignore_errors=True)
    folder.touch()
    return folder


def _share_new_files(folder: Path) -> None:
    """Lets the server write to what a real psql or a shell command, run by root, creates there.

    A default ACL overrides their umask. The folder itself stays closed to everybody else.
    """
    if sys.platform == "linux":
        entries = (struct.pack("<HHi", tag, 0o7, -1) for tag in _OWNER_GROUP_OTHERS)
        with suppress(OSError):  # the file system may have no ACLs
            os.setxattr(folder, "system.posix_acl_default", _ACL_VERSION + b"".join(entries))


def _tree(top: Path) -> Iterator[Path]:
    if top.exists():
        yield top
    for folder, folders, files in os.walk(top):
        folders.sort()
        yield from filter(Path.exists, (Path(folder, name) for name in folders + sorted(files)))


def _readable(folder: Path, paths: Iterable[Path], account: Account) -> bool:
    return account.can_reach(folder) and all(
        account.can_read(path) and (not path.is_symlink() or account.can_reach(path))
        for path in paths
    )


def _is_intact(folder: Path, copies: Layout, links: Layout) -> bool:
    def outline(file: Path) -> tuple[int, int]:
        _, size, modified = stamp(file)
        return size, modified // 2_000_000_000  # as coarse as any file system

    return (
        folder.is_dir()
        and all(outline(folder / place) == outline(source) for place, source in copies.items())
        and all(os.path.islink(folder / place) for place in links)
    )


def _fill(folder: Path, copies: Layout, links: Layout, account: Account) -> None:
    for parent in sorted({Path(), *(up for place in (*copies, *links) for up in place.parents)}):
        (folder / parent).mkdir(0o700)
        account.show(folder / parent)
    for place, source in copies.items():
        shutil.copy2(source, folder / place)
        account.show(folder / place)
    for place, source in links.items():
        (folder / place).symlink_to(source)


def _prune(staged: Path) -> None:
    for folder in staged.iterdir():
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > _UNUSED_FOR:
                shutil.rmtree(folder)
