"""This module reads scripts before they run: to find the tests, and to choose their client.

What it learns are hints. A wrong one makes a run fail, and never makes it pass.
"""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from pgregress.host.files import files_under
from pgregress.kinds.base import SuiteFolder
from pgregress.kinds.script.layout import Layout
from pgregress.model.errors import harness_error
from pgregress.script.lexer import INCLUDES, INTERACTIVE, Command
from pgregress.script.statements import script_items

# PGXS projects often keep their install and update scripts in sql/, beside the tests.
_EXTENSION_SCRIPT = re.compile(r"--(?:v?[0-9]|unpackaged)")
_HIDDEN = re.compile(r"(?:^|/)\.")
_MAY_INCLUDE = re.compile(rb"(?i)\\i|\.sql\b").search
_FILE_NAME = re.compile(rb"(?i)'[^']*\.sql'|[^\s'\"`:]*\.sql\b")
_BEYOND_THE_BUILT_IN_CLIENT = re.compile(
    rb"(?m)\\(?:(?:%b|conninfo)(?![^\s\\])|![ \t\r]*$|set\s+(?:ECHO_HIDDEN|SINGLESTEP))"
    % "|".join(map(re.escape, sorted(INTERACTIVE))).encode()
).search


def find_scripts(folder: SuiteFolder, top: Path) -> dict[str, Path]:
    """Return every script under `top` that is a test.

    One with an expected file always is. Without one, these are not: a hidden file, an extension's
    install script, and a file in a sub-folder that a test includes.
    """
    found: dict[str, Path] = {}
    for file in files_under(top):
        name = file[: -len(".sql")]
        is_other = _HIDDEN.search(name) or _EXTENSION_SCRIPT.search(name)
        if file.lower().endswith(".sql") and (not is_other or folder.has_expected(name)):
            if name in found:
                raise harness_error(
                    f'"{name}" is also the name of {found[name]}', "rename one", top / file
                )
            found[name] = top / file
    in_doubt = {found[name] for name in found if "/" in name and not folder.has_expected(name)}
    if not in_doubt:
        return found
    scripts = [(path, path.read_bytes()) for path in found.values() if path.is_file()]
    helpers = {path for path, _ in _included(scripts, folder.workdir, in_doubt)} & in_doubt
    return {name: path for name, path in found.items() if path not in helpers}


def needs_real_psql(sql: bytes, layouts: Iterable[Layout], workdir: Path) -> bool:
    """Return whether a script, or one that it includes, has a command that only psql can run."""
    if _BEYOND_THE_BUILT_IN_CLIENT(sql):
        # It may stand in a comment, or in a branch that is not taken.
        sql = b"".join(each.text for shown in layouts for each in shown.statements)
    scripts = [(workdir / "stdin", sql)]
    included = _included(scripts, workdir, workdir.glob("**/sql/**/*.sql"))
    return any(_BEYOND_THE_BUILT_IN_CLIENT(text) for _, text in (*scripts, *included))


def _included(
    scripts: list[tuple[Path, bytes]], workdir: Path, candidates: Iterable[Path]
) -> Iterator[tuple[Path, bytes]]:
    """Yield the files that `scripts` include, at any depth, each with its content.

    Where a backslash command builds a path from variables, a candidate counts if it ends that way.
    """
    waiting, seen = list(scripts), set()
    for path, text in waiting:
        for command in script_items(text) if _MAY_INCLUDE(text) else ():
            if not isinstance(command, Command):
                continue
            if command.name in INCLUDES and b":" not in command.rest:
                name = os.fsdecode(command.rest.rstrip(b"; ").strip(b"'"))
                named = [Path(os.path.normpath(start / name)) for start in (workdir, path.parent)]
            else:
                ends = [os.fsdecode(end.strip(b"'")) for end in _FILE_NAME.findall(command.rest)]
                ends = ["/" + end.rpartition("./")[2].lstrip("/") for end in ends]
                candidates = list(candidates) if ends else candidates
                named = [each for end in ends for each in candidates if str(each).endswith(end)]
            for each in named:
                if each not in seen and each != path and os.path.isfile(each):
                    seen.add(each)
                    waiting.append((each, each.read_bytes()))
                    yield waiting[-1]
