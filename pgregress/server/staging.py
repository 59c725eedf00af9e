"""This module copies a user's files for a server that cannot read them where they are.

A copy's path depends only on its sources, so it is the same in every result and snapshot.
"""

import os
import re
import shutil
import struct
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct

from pgregress.host.account import Account
from pgregress.host.cache import key_of, remove_unused, shared_cache_folder
from pgregress.host.files import build_stamp
from pgregress.model.transcript import stamp

LIBRARY_SUFFIXES = (".so", ".dylib")

_UNUSED_FOR = 24 * 3600  # A copy that is unused for this many seconds is removed.
_MAY_USE_SRCDIR = re.compile(rb"PG_ABS_SRCDIR|\\i(?:r|nclude|nclude_relative)?\s").search
_ACL_VERSION = b"\2\0\0\0"
_OWNER_GROUP_OTHERS = (0x01, 0x04, 0x20)

FileMap = Mapping[Path, Path]  # It maps each place in a staged folder to its source.


class Mirror(Struct):
    """A Mirror stands in for a suite's folder: it has a link for each entry of that folder.

    The folder may be a whole project, so an entry is copied only when the server is told its path.
    Its link then leads to the copy.
    """

    source: Path
    folder: Path
    account: Account
    _uncopied: set[str] | None = None  # It is None until a test has used the folder.

    @classmethod
    def of(cls, source: Path, account: Account) -> "Mirror | None":
        """Return the mirror of a folder, brought up to date, or None if the server needs none."""
        if _readable(source, [source, *_tree(source / "data")], account):
            return None
        mirror = cls(source, shared_cache_folder("staged", account) / key_of(source), account)
        mirror.folder.mkdir(0o700, exist_ok=True)
        account.let_read(mirror.folder)
        mirror.folder.touch()
        for name in {*os.listdir(source), *os.listdir(mirror.folder)} - {".internal"}:
            link = mirror.folder / name
            with suppress(FileExistsError):
                link.symlink_to(source / name)
            if link.readlink() != source / name:
                mirror._copy(name)
        return mirror

    def expose(self, sql: bytes) -> None:
        """Copy data/ and the entries that `sql` names, once a test has used the folder.

        A real psql's statements cannot be watched, so for it `sql` is the whole script.
        """
        if self._uncopied is None and (bytes(self.folder) in sql or _MAY_USE_SRCDIR(sql)):
            self._uncopied = {name for name in os.listdir(self.source) if name[0] != "."}
        if self._uncopied:
            text = os.fsdecode(sql.replace(bytes(self.folder), b""))
            for name in [each for each in self._uncopied if each == "data" or f"/{each}" in text]:
                self._uncopied.remove(name)
                self._copy(name)

    def original(self, path: Path) -> Path:
        """Return the user's own file that `path` stands for."""
        inside = path.is_relative_to(self.folder)
        return self.source / path.relative_to(self.folder) if inside else path

    def _copy(self, name: str) -> None:
        files = filter(Path.is_file, _tree(self.source / name))
        copy = assemble({file.relative_to(self.source): file for file in files}, {}, self.account)
        draft = self.folder.with_suffix(f".{os.urandom(4).hex()}")
        draft.symlink_to(copy / name)
        draft.replace(self.folder / name)


def staged_libraries(folder: Path, account: Account) -> Path:
    if not folder.is_dir():
        return folder
    libraries = [file for file in sorted(folder.iterdir()) if file.suffix in LIBRARY_SUFFIXES]
    if _readable(folder, libraries, account):
        return folder
    return assemble({Path(file.name): file for file in libraries}, {}, account)


@contextmanager
def staged_builddir(builddir: Path, home: Path, account: Account) -> Iterator[Path]:
    """Yield a folder that both server and tests can write to. Then copy it to `builddir`."""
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
    copies: FileMap,
    links: FileMap,
    account: Account,
    adjust: Callable[[Path, Path], None] | None = None,
) -> Path:
    """Return a cached folder of copied files and symbolic links, which `account` can read.

    `adjust` gets a new folder and its future path. It must keep the files' sizes and times.
    """
    sources = [(str(place), str(source), stamp(source)) for place, source in copies.items()]
    folder = shared_cache_folder("staged", account) / key_of(sources, sorted(links.items()))
    if not _is_intact(folder, copies, links):
        remove_unused(folder.parent, _UNUSED_FOR)
        unfinished = folder.with_suffix(f".{os.urandom(4).hex()}")
        try:
            _fill(unfinished, copies, links, account)
            if adjust:
                adjust(unfinished, folder)
            if not _is_intact(folder, copies, links):  # Another run may have made it meanwhile.
                shutil.rmtree(folder, ignore_errors=True)
                with suppress(OSError):
                    unfinished.rename(folder)
        finally:
            shutil.rmtree(unfinished, ignore_errors=True)
    folder.touch()
    return folder


def _share_new_files(folder: Path) -> None:
    """Let the server write to files that a real psql or a shell command creates there as root.

    A default ACL overrides their umask. The folder itself stays closed to everybody else.
    """
    if sys.platform == "linux":
        entries = (struct.pack("<HHi", tag, 0o7, -1) for tag in _OWNER_GROUP_OTHERS)
        with suppress(OSError):  # The file system may have no ACLs.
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


def _is_intact(folder: Path, copies: FileMap, links: FileMap) -> bool:
    def outline(file: Path) -> tuple[int, int]:
        _, size, modified = build_stamp(file)
        return size, modified // 2_000_000_000  # Some file systems keep times to two seconds.

    return (
        folder.is_dir()
        and all(outline(folder / place) == outline(source) for place, source in copies.items())
        and all(os.path.islink(folder / place) for place in links)
    )


def _fill(folder: Path, copies: FileMap, links: FileMap, account: Account) -> None:
    for parent in sorted({Path(), *(up for place in (*copies, *links) for up in place.parents)}):
        (folder / parent).mkdir(0o700)
        account.let_read(folder / parent)
    for place, source in copies.items():
        shutil.copy2(source, folder / place)
        account.let_read(folder / place)
    for place, source in links.items():
        (folder / place).symlink_to(source)
