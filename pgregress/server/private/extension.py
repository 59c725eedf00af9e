"""This module lets a server load an extension that is not installed."""

import glob
import os
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pgregress.host.account import Account
from pgregress.host.files import files_under
from pgregress.host.installations import Installation
from pgregress.host.make import Make, pgxs_makefile
from pgregress.model.errors import harness_error
from pgregress.model.progress import Progress
from pgregress.server.staging import LIBRARY_SUFFIXES, FileMap, assemble

_DIRECTORY = rb"(?m)^\s*directory\s*=?\s*'([^/'][^']*)'"
_DEFAULT_VERSION = rb"(?m)^\s*default_version\s*=?\s*'?([^'\s]+)"
_MODULE = rb"(?m)^\s*module_pathname\s*=?\s*'(?:\$libdir/)?([\w.-]+)'"
_SLOT = 255  # conda reserves this many bytes for an installation's path.
_C_SUFFIXES = (".c", ".cc", ".cpp", ".cxx")
_SEARCH_DATA = (".affix", ".dict", ".rules", ".stop", ".syn", ".ths")


class Binaries(NamedTuple):
    """These are the program and the libraries that the server runs from."""

    program: Path
    libdir: Path | None
    search_paths: dict[str, str]
    libraries: Sequence[Path] = ()  # The extensions' own.
    tested: Sequence[str] = ()  # What came from each folder, for the run's header.


class _Files(NamedTuple):
    """These are the files to add to an installation's share, library and program folders."""

    share: dict[Path, Path]
    lib: dict[Path, Path]
    bin: dict[Path, Path]


def binaries(
    installation: Installation, folders: Sequence[Path], account: Account, progress: Progress
) -> Binaries:
    """Return the installation's binaries. The extensions in `folders` hide installed copies."""
    found = Binaries(installation.bindir / "postgres", installation.pkglibdir, {})
    if not folders:
        return found
    files, hidden, tested, is_built = _Files({}, {}, {}), set[Path](), list[str](), False
    old_scripts = list[Path]()
    for folder in dict.fromkeys(each.resolve() for each in reversed(folders)):  # The last one wins.
        makefile = pgxs_makefile(folder)
        own = _staged(Make(makefile, installation), progress) if makefile else _contents(folder)
        if not any(own):
            old_scripts += _install_scripts(folder)
            continue
        own = _without(own, files)
        for every, its in zip(files, own, strict=True):
            every.update(its)
        hidden.update(_installed_copy(installation, folder, own))
        if names := [p.name for p in own.lib] or [p.name for p in _controls(own).values()]:
            origin = "built from" if makefile else "from"
            tested.insert(0, f"{' '.join(names[:3])} {origin} {folder}")
        is_built |= bool(makefile)
    _add_old_scripts(files, old_scripts)
    found = found._replace(libraries=list(files.lib.values()), tested=tested)
    is_simple = all(place.parts[0] == "extension" for place in files.share)
    if installation.major < 18 or is_built or hidden or not is_simple:
        program, libdir = _overlay(installation, files, hidden, account)
        return found._replace(program=program, libdir=libdir)
    copies = _under(Path("share"), files.share) | _under(Path("lib"), files.lib)
    folder = assemble(copies, {}, account)
    search_paths = {
        "extension_control_path": f"{folder}/share:$system",
        "dynamic_library_path": f"{folder}/lib:$libdir",
    }
    return found._replace(libdir=folder / "lib", search_paths=search_paths)


def _staged(make: Make, progress: Progress) -> _Files:
    """Build a PGXS folder, and return what `make install` puts in each folder."""
    from pgregress.host.build import Build  # A run with no such folder does without it.

    stage, installation = Build(make).stage(progress), make.installation
    places = (installation.sharedir, installation.pkglibdir, installation.bindir.resolve())
    trees = (Path(f"{stage}{place}") for place in places)
    files = _Files(*({Path(name): tree / name for name in files_under(tree)} for tree in trees))
    if not any(files):
        fix = "name its files in EXTENSION, DATA and MODULES"
        raise harness_error("`make install` installs nothing for the server", fix, make.makefile)
    return files


def _controls(files: _Files) -> dict[str, Path]:
    """Return each extension's control file, by the extension's name."""
    controls = (file for file in files.share.values() if file.suffix == ".control")
    return {file.stem: file for file in controls if "--" not in file.name}


def _without(files: _Files, winners: _Files) -> _Files:
    """Return the files that `winners` lacks, but no script of an extension that it has."""
    scripts = tuple(f"{name}--" for name in _controls(winners))
    share, lib, programs = (
        {place: file for place, file in its.items() if place not in taken}
        for its, taken in zip(files, winners, strict=True)
    )
    share = {place: file for place, file in share.items() if not place.name.startswith(scripts)}
    return _Files(share, lib, programs)


def _install_scripts(folder: Path) -> list[Path]:
    """Return the scripts in a folder that has no extension. They are those of older releases."""
    if scripts := [file for file in sorted(folder.glob("*--*.sql")) if file.stem.count("--") == 1]:
        return scripts
    fix = "build the extension first, and give --extension-dir its build folder"
    raise harness_error("no control file or shared library in this folder", fix, folder)


def _add_old_scripts(files: _Files, scripts: list[Path]) -> None:
    controls = _controls(files)
    for script in scripts:
        name, _, version = script.stem.partition("--")
        if name not in controls:
            cause = f"no --extension-dir has {name}.control, which this script belongs to"
            raise harness_error(cause, "add the folder in which the extension is built", script)
        default = re.search(_DEFAULT_VERSION, controls[name].read_bytes())
        if not default or os.fsdecode(default[1]) != version:  # That one must be in DATA.
            files.share.setdefault(_script_folder(controls[name]) / script.name, script)


def _installed_copy(installation: Installation, folder: Path, files: _Files) -> Iterator[Path]:
    """Yield the installed files of a folder's extensions. They must not stand in for its own."""
    sharedir, libdir = installation.sharedir, installation.pkglibdir
    if not (sharedir and libdir):
        return
    # With no C of its own, the library that a control file names is another package's.
    has_c = any(
        file.suffix in _C_SUFFIXES for file in (*folder.glob("*"), *folder.glob("src/**/*"))
    )
    for control in (*folder.glob("*.control"), *files.share.values()):
        if control.suffix == ".control":
            name, modules = glob.escape(control.stem), re.findall(_MODULE, control.read_bytes())
            yield from (sharedir / "extension").glob(f"{name}.control")
            yield from (sharedir / _script_folder(control)).glob(f"{name}--*")
            for stem in (name, *map(os.fsdecode, modules)) if has_c else ():
                yield from libdir.glob(f"{stem}.*")


def _script_folder(control: Path) -> Path:
    directory = re.search(_DIRECTORY, control.read_bytes())
    scripts = Path(os.fsdecode(directory[1]) if directory else "extension")
    if ".." in scripts.parts:
        raise harness_error("`directory` leads out of the share folder", file=control)
    return scripts


def _contents(built: Path) -> _Files:
    """Return an extension's files from a folder that something other than PGXS has built."""
    files: dict[str, Path] = {}
    for file in sorted(_files(built), key=lambda file: (len(file.parts), file)):
        files.setdefault(file.name, file)
    lib = {Path(name): file for name, file in files.items() if name.endswith(LIBRARY_SUFFIXES)}
    share: dict[Path, Path] = {}
    for control in (name for name in files if name.endswith(".control") and "--" not in name):
        share[Path("extension", control)] = files[control]
        scripts = _script_folder(files[control])
        prefix = control.removesuffix(".control") + "--"
        for name, file in files.items():
            if name.startswith(prefix) and name.endswith((".sql", ".control")):
                share[scripts / name] = file
    if not (share or lib):
        return _Files({}, {}, {})
    share |= {Path("tsearch_data", n): f for n, f in files.items() if n.endswith(_SEARCH_DATA)}
    return _Files(share, lib, {})


def _files(built: Path) -> Iterator[Path]:
    for folder, folders, names in os.walk(built):
        if "pyvenv.cfg" in names or "PG_VERSION" in names:
            folders.clear()
            continue
        folders[:] = (name for name in folders if name[0] != "." and name != "node_modules")
        yield from filter(Path.is_file, (Path(folder, name) for name in names))


def _under(folder: Path, layout: FileMap) -> dict[Path, Path]:
    return {folder / place: source for place, source in layout.items()}


def _overlay(
    installation: Installation, files: _Files, hidden: set[Path], account: Account
) -> tuple[Path, Path]:
    """Make a private installation from copies of the extension and server, and links otherwise.

    Return its server and its library folder. The server must be a copy, because it looks for its
    folders relative to its real file.
    """
    if not (installation.sharedir and installation.pkglibdir):
        raise harness_error(
            "--extension-dir needs this installation's pg_config",
            "install its development package",
            installation.bindir,
        )
    program = (installation.bindir / "postgres").resolve()
    sharedir, libdir = installation.sharedir, installation.pkglibdir
    added = _under(sharedir, files.share) | _under(libdir, files.lib)
    added |= _under(program.parent, files.bin) | {program: program}
    top = Path(os.path.commonpath([program, sharedir, libdir]))
    real = {up for path in (*added, *hidden) for up in path.parents if up.is_relative_to(top)}
    beside = (entry for folder in real if folder.is_dir() for entry in folder.iterdir())
    not_linked = {*real, *added, *hidden}
    links = {each.relative_to(top): each for each in beside if each not in not_linked}
    copies = {place.relative_to(top): source for place, source in added.items()}

    def adjust(unfinished: Path, folder: Path) -> None:
        moves = {each: folder / each.relative_to(top) for each in (sharedir, libdir)}
        _repoint(unfinished / program.relative_to(top), moves)

    folder = assemble(copies, links, account, adjust)
    return folder / program.relative_to(top), folder / libdir.relative_to(top)


def _repoint(program: Path, moves: dict[Path, Path]) -> None:
    """Rewrite the folder paths that conda's installer wrote into our copy of the server.

    A conda build uses those padded paths and never looks beside itself. Other builds have none, and
    are left as they are.
    """
    status = program.stat()
    original = patched = program.read_bytes()
    for old, new in moves.items():
        slot, filled = (bytes(path).ljust(_SLOT, b"\0") for path in (old, new))
        if filled.endswith(b"\0"):
            patched = patched.replace(slot, filled)
    if patched != original:
        program.write_bytes(patched)
        if sys.platform == "darwin":
            subprocess.run(["codesign", "--force", "--sign", "-", program], capture_output=True)
        os.utime(program, ns=(status.st_atime_ns, status.st_mtime_ns))
