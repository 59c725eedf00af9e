"""This module builds a PGXS folder in a copy, so that the user's own build is left as it is.

The cache has one copy for each folder and installation. A changed file is copied again, and make
decides what follows from it. After a change that make would not notice, the copy is made afresh.
"""

import filecmp
import json
import os
import re
import shlex
import shutil
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from pgregress.host.account import server_account
from pgregress.host.cache import key_of, remove_unused, shared_cache_folder
from pgregress.host.files import exclusively, files_under, write_atomically
from pgregress.host.make import Make, last_words
from pgregress.host.processes import usable_cores
from pgregress.model.errors import harness_error
from pgregress.model.progress import Progress
from pgregress.model.transcript import stamp

_UNUSED_FOR = 14 * 24 * 3600  # A copy that is unused for this many seconds is removed.
_OUTPUT_FOLDER = re.compile(r"\..*|results|output_iso|tmp_check.*|node_modules|__pycache__")
_OUTPUT_MARKS = ("PG_VERSION", "pyvenv.cfg", "CACHEDIR.TAG", ".pgregress-run")
_OUTPUT_FILE = re.compile(r"(?:\.(?:o|bc|sw.)|~|(?:^|/)regression\.(?:diffs|out))$")
_SETS_FLAGS = re.compile(r"(?i)makefile[^/]*$|\.(?:mk|control)$")
_FLAG_VARIABLE = re.compile(r"COPT|PROFILE|CC|CXX|\w+FLAGS\w*|\w+_LIBS?|SHLIB_LINK|PKG_CONFIG\w*")
_WRITES = re.compile(r"(?m)^\s*(?:\S*/)?(?:install|cp|ln|mkdir)\s.*\s['\"]?([^\s'\"]+)['\"]?\s*$")
_NEIGHBOUR = re.compile(r"(?<![^\s'\"])\.\./[^\s'\";]+")
# PGXS follows headers only if asked. Bitcode would need clang, and no test needs bitcode.
_VARIABLES = ("autodepend=yes", "with_llvm=no")


def source_files(folder: Path) -> list[str]:
    """Return the relative paths of a project's files, without its objects and test results."""

    def is_output(subfolder: Path) -> bool:
        is_marked = any(os.path.exists(subfolder / mark) for mark in _OUTPUT_MARKS)
        return is_marked or bool(_OUTPUT_FOLDER.fullmatch(subfolder.name))

    names = (name for name in files_under(folder, skip=is_output) if not _OUTPUT_FILE.search(name))
    return [name for name in names if os.path.isfile(folder / name)]


class Build:
    """A Build is the copy of a Makefile's folder for one installation."""

    def __init__(self, make: Make) -> None:
        make.check()
        self._makefile, self._installation = make.makefile.resolve(), make.installation
        self._source, self._account = make.makefile.parent.resolve(), server_account()
        key = key_of(self._source, make.installation.bindir)
        self._home = shared_cache_folder("builds", self._account) / key
        self._stage, self._record = self._home / "stage", self._home / "files.json"
        # A Makefile may reach for its neighbours with "..", so the copy has links to them.
        above = self._source.parents
        self._top = next((up for up in above if (up / ".git").exists()), self._source.parent)
        self._tree = self._home / "tree"
        self.copy = self._tree / self._source.relative_to(self._top)
        self._make = Make(self.copy / make.makefile.name, make.installation)
        self._own: dict[str, list[int]] = {}  # The stamps of the files that are the user's.

    def latest(self, path: Path) -> Path:
        """Return the copy of one of the folder's files if make wrote it, and else `path`."""
        name = os.path.relpath(path, self._source)
        is_made = name not in self._own and not name.startswith("..")
        return self.copy / name if is_made and (self.copy / name).exists() else path

    def prepare(self, targets: Sequence[str]) -> "subprocess.CompletedProcess[bytes]":
        """Make what the tests need. Whatever is tested or installed on the way goes nowhere."""
        drivers = [f"pg_{each}regress_installcheck=true" for each in ("", "isolation_")]
        with self._up_to_date():
            nowhere = f"DESTDIR={self._home / 'unused'}"
            return self._run("-k", nowhere, "prove_installcheck=true", *drivers, *targets)

    def stage(self, progress: Progress) -> Path:
        """Build the folder, and return the tree that `make install DESTDIR=...` leaves."""
        new, version = self._home / "new", self._installation.version
        with (
            progress.waiting(f"Building {self._source.name} for {version}"),
            self._up_to_date() as has_changed,
        ):
            shutil.rmtree(new, ignore_errors=True)
            new.mkdir()
            # If this fails, the install fails too, and its messages are not mixed up.
            if has_changed or not self._stage.exists():
                self._run(f"-j{usable_cores()}")
            if not self._stage.exists():
                self._refuse_real_install(new)
            if (done := self._run("install", f"DESTDIR={new}")).returncode:
                cause = f"the build for PostgreSQL {version} failed:{last_words(done)}"
                fix = "install the server's development package"
                is_bare = re.search(
                    rb"postgres\.h.? ?:? (No such file|file not found)", done.stdout
                )
                raise harness_error(cause, fix if is_bare else "", self._makefile)
            self._point_at_staged_data(new)
            # While its files keep their times, so do the cache's keys that are made from them.
            if not (self._stage.exists() and _are_equal(new, self._stage)):
                for path in (new, *new.rglob("*")):
                    if not path.is_symlink():
                        self._account.let_read(path)
                shutil.rmtree(self._stage, ignore_errors=True)
                new.rename(self._stage)
        return self._stage

    def _run(self, *arguments: str) -> "subprocess.CompletedProcess[bytes]":
        # With these, a backtrace has lines, and names the user's files and not their copies.
        moved = shlex.quote(f"-fdebug-prefix-map={self.copy}={self._source}")
        flags = "-g " + moved.replace("$", "$$").replace("#", "\\#")
        rules = f"override CFLAGS += {flags}\noverride CXXFLAGS += {flags}\n"
        return self._make.attempt("-s", *_VARIABLES, *arguments, rules=rules)

    def _refuse_real_install(self, destination: Path) -> None:
        planned = self._run("-n", "install", f"DESTDIR={destination}").stdout
        real = self._installation.sharedir, self._installation.pkglibdir, self._installation.bindir
        for path in _WRITES.findall(os.fsdecode(planned)):
            is_scratch = path.startswith((str(self._home), "/tmp/")) or not path.startswith("/")
            if not is_scratch or path.startswith(tuple(map(str, real))):
                cause = f"`make install` would write to {path}, whatever DESTDIR is"
                raise harness_error(cause, "put $(DESTDIR) before that path", self._makefile)

    def _point_at_staged_data(self, tree: Path) -> None:
        """Where a script names the installed path of a data file, put the staged one's there."""
        names = [name for name in files_under(tree) if not name.endswith(".control")]
        if data := [os.fsencode(f"'/{name}'") for name in names if not name.endswith(".sql")]:
            named, prefix = re.compile(b"|".join(map(re.escape, data))), bytes(self._stage)
            for script in (tree / name for name in names if name.endswith(".sql")):
                text = named.sub(lambda path: b"'" + prefix + path[0][1:], script.read_bytes())
                write_atomically(script, text, durable=False)

    @contextmanager
    def _up_to_date(self) -> Iterator[bool]:
        """Lock the copy and bring it up to date. Yield whether any file had to be copied."""
        self._home.mkdir(0o700, exist_ok=True)
        self._account.let_read(self._home)
        self._home.touch()
        with exclusively(self._home / "lock"):
            yield self._update()

    def _update(self) -> bool:
        flags = sorted(item for item in self._make.env.items() if _FLAG_VARIABLE.fullmatch(item[0]))
        key = key_of(self._installation.fingerprint, flags)
        now = {name: list(stamp(self._source / name)) for name in source_files(self._source)}
        old_key, own, cleaned = "", {}, []
        with suppress(OSError, ValueError):
            old_key, own, cleaned = json.loads(self._record.read_bytes())
        # A file that make wrote in the copy, or cleaned away, is one of the user's own build.
        made = {name for name in now.keys() - own if os.path.lexists(self.copy / name)}
        self._own = {name: now[name] for name in now.keys() - made - set(cleaned)}
        changed = [name for name in self._own if own.get(name) != now[name]]
        self._record.unlink(missing_ok=True)  # An update that is cut short counts for nothing.
        if (
            old_key != key
            or own.keys() - self._own.keys()
            or any(map(_SETS_FLAGS.search, changed))
            or (self._own.keys() - own.keys() and not self._stage.exists())
            or not all(os.path.exists(self.copy / name) for name in own)
        ):
            cleaned = self._copy_afresh(list(now))
            self._own = {name: now[name] for name in now.keys() - set(cleaned)}
        else:
            self._link_neighbours(self._tree, cleaned)
            for name in sorted(changed, key=lambda name: now[name][2]):
                self._copy(name)
                os.utime(self.copy / name, ns=(time.time_ns(),) * 2)  # Its own may be older.
        write_atomically(self._record, json.dumps([key, self._own, cleaned]), durable=False)
        return bool(changed)

    def _copy_afresh(self, names: list[str]) -> list[str]:
        """Copy and clean the folder. Return the names of the files that `make clean` removed."""
        remove_unused(self._home.parent, _UNUSED_FOR)
        for folder in (self._tree, self._stage):
            shutil.rmtree(folder, ignore_errors=True)
        self._tree.mkdir(0o700)
        for name in names:
            self._copy(name)
        if (self._source / ".git").exists():
            (self.copy / ".git").symlink_to(self._source / ".git")
        links = self._link_neighbours(self._tree)
        # What make cleans in a neighbour it also builds there, and that must not go through a link.
        for name in _NEIGHBOUR.findall(os.fsdecode(self._run("-n", "clean").stdout)):
            path = Path(os.path.normpath(self.copy / name))
            for folder in reversed((path, *path.parents)):
                if self._tree in folder.parents and folder.is_symlink() and folder.is_dir():
                    folder.unlink()
                    folder.mkdir()
                    links += self._link_neighbours(folder)
        self._run("-k", "clean")
        return [name for name in (*names, *links) if not (self.copy / name).exists()]

    def _link_neighbours(self, folder: Path, cleaned: Sequence[str] = ()) -> list[str]:
        """Link to the user's files from a folder of the tree, and from the folders in it.

        Return the new links' names which, like those in `cleaned`, are relative to the copy.
        """
        real, links = self._top / folder.relative_to(self._tree), list[str]()
        if folder == self.copy or not os.access(real, os.R_OK):
            return links
        for entry in list(os.scandir(folder)):
            if entry.is_dir(follow_symlinks=False):
                links += self._link_neighbours(Path(entry), cleaned)
            elif entry.is_symlink() and not os.path.exists(entry):
                os.unlink(entry)
        for name in set(os.listdir(real)).difference(os.listdir(folder)):
            link = os.path.relpath(folder / name, self.copy)
            if not (link in cleaned or _OUTPUT_FILE.search(name)):
                (folder / name).symlink_to(real / name)
                links.append(link)
        return links

    def _copy(self, name: str) -> None:
        (self.copy / name).parent.mkdir(parents=True, exist_ok=True)
        (self.copy / name).unlink(missing_ok=True)
        shutil.copy2(self._source / name, self.copy / name)


def _are_equal(one: Path, other: Path) -> bool:
    names = files_under(one)
    return names == files_under(other) == filecmp.cmpfiles(one, other, names, shallow=False)[0]
