"""This module lets a server load an extension that is built but not installed."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pgregress.host.account import Account
from pgregress.host.installations import Installation
from pgregress.model.errors import harness_error
from pgregress.server.staging import LIBRARY_SUFFIXES, FileMap, assemble

_DIRECTORY = rb"(?m)^\s*directory\s*=?\s*'([^/'][^']*)'"
_SLOT = 255  # conda reserves this many bytes for an installation's path.
_SEARCH_DATA = (".affix", ".dict", ".rules", ".stop", ".syn", ".ths")


class Binaries(NamedTuple):
    """These are the program and the libraries that the server runs from."""

    program: Path
    libdir: Path | None
    search_paths: dict[str, str]


def binaries(installation: Installation, built: Path | None, account: Account) -> Binaries:
    """Return the installation's binaries. The extension in `built` hides an installed copy."""
    program = installation.bindir / "postgres"
    if not built:
        return Binaries(program, installation.pkglibdir, {})
    share, lib = _contents(built)
    if installation.major < 18 or any(place.parts[0] != "extension" for place in share):
        return _overlay(installation, share, lib, account)
    folder = assemble({**_under(Path("share"), share), **_under(Path("lib"), lib)}, {}, account)
    search_paths = {
        "extension_control_path": f"{folder}/share:$system",
        "dynamic_library_path": f"{folder}/lib:$libdir",
    }
    return Binaries(program, folder / "lib", search_paths)


def _contents(built: Path) -> tuple[FileMap, FileMap]:
    """Return what `make install` would put in the share folder, and in the library folder."""
    files: dict[str, Path] = {}
    for file in sorted(_files(built), key=lambda file: (len(file.parts), file)):
        files.setdefault(file.name, file)
    lib = {Path(name): file for name, file in files.items() if name.endswith(LIBRARY_SUFFIXES)}
    share: dict[Path, Path] = {}
    for control in (name for name in files if name.endswith(".control") and "--" not in name):
        share[Path("extension", control)] = files[control]
        directory = re.search(_DIRECTORY, files[control].read_bytes())
        scripts = Path(os.fsdecode(directory[1]) if directory else "extension")
        if ".." in scripts.parts:
            raise harness_error("`directory` leads out of the share folder", file=files[control])
        prefix = control.removesuffix(".control") + "--"
        for name, file in files.items():
            if name.startswith(prefix) and name.endswith((".sql", ".control")):
                share[scripts / name] = file
    if not (share or lib):
        raise harness_error(
            "no control file or shared library in this folder",
            "build the extension first, and give --extension-dir its build folder",
            built,
        )
    share |= {Path("tsearch_data", n): f for n, f in files.items() if n.endswith(_SEARCH_DATA)}
    return share, lib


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
    installation: Installation, share: FileMap, lib: FileMap, account: Account
) -> Binaries:
    """Make a private installation from copies of the extension and server, and links otherwise.

    The server must be a copy, because it looks for its folders relative to its real file.
    """
    if not (installation.sharedir and installation.pkglibdir):
        raise harness_error(
            "--extension-dir needs this installation's pg_config",
            "install its development package",
            installation.bindir,
        )
    program = (installation.bindir / "postgres").resolve()
    sharedir, libdir = installation.sharedir, installation.pkglibdir
    added = {program: program, **_under(sharedir, share), **_under(libdir, lib)}
    top = Path(os.path.commonpath([program, sharedir, libdir]))
    real = {up for path in added for up in path.parents if up.is_relative_to(top)}
    beside = (entry for folder in real if folder.is_dir() for entry in folder.iterdir())
    links = {each.relative_to(top): each for each in beside if not (each in real or each in added)}
    copies = {place.relative_to(top): source for place, source in added.items()}

    def adjust(unfinished: Path, folder: Path) -> None:
        moves = {each: folder / each.relative_to(top) for each in (sharedir, libdir)}
        _repoint(unfinished / program.relative_to(top), moves)

    folder = assemble(copies, links, account, adjust)
    return Binaries(folder / program.relative_to(top), folder / libdir.relative_to(top), {})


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
