"""This module finds a project's migration files, and the part of each that migrates up."""

import glob
import re
from collections.abc import Iterable
from pathlib import Path

from pgregress.model.errors import harness_error
from pgregress.model.options import Options

# Migration tools keep the way back in a file of its own, or after one of these comments.
_DOWN_FILE = re.compile(r"(?i)(?:^|[._-])(?:down|undo|rollback)\.sql$|^U[0-9][0-9._]*__").search
_DOWN_PART = re.compile(
    rb"(?im)^--+[ \t]*(?:migrate:down|\+goose[ \t]+down|\+migrate[ \t]+down"
    rb"|create above / drop below)"
).search


def migration_files(patterns: Iterable[Path]) -> list[Path]:
    """Return the files of each pattern in turn, in natural order. A folder means its SQL files."""
    files: dict[Path, None] = {}
    for pattern in patterns:
        paths = _glob(pattern, "**/*.[sS][qQ][lL]")
        found = [p for p in paths if not p.is_dir() and (p == pattern or not _DOWN_FILE(p.name))]
        if not found:
            fix = "name SQL files, or their folder, starting from the project root"
            raise harness_error("no migration matches this", fix, pattern)
        files |= dict.fromkeys(sorted(found, key=_natural_order))
    return list(files)


def migration_inputs(options: Options) -> list[Path]:
    """Return the files that a migration command is said to read. A folder means all its files."""
    files: list[Path] = []
    for pattern in options.migration_inputs:
        paths = _glob(pattern, "**")
        found = [each for each in paths if each.is_file() and "__pycache__" not in each.parts]
        if not found:
            raise harness_error('no file matches this entry of "inputs"', "correct it", pattern)
        files += sorted(found)
    return files


def _glob(pattern: Path, within_folder: str) -> list[Path]:
    if pattern.is_file():
        return [pattern]
    # The folders that exist are taken as they are, as their names may hold a [ or a *.
    top = next(each for each in (pattern, *pattern.parents) if each.is_dir())
    rest = within_folder if top == pattern else str(pattern.relative_to(top))
    return [top / name for name in glob.glob(rest, root_dir=top, recursive=True)]


def _natural_order(path: Path) -> list[object]:
    """Return a key by which 2 comes before 10, and Flyway's V1 before V1.1 and before any R."""
    key: list[object] = []
    for name in path.parts:
        if version := re.match(r"[vV]([0-9]+(?:[._][0-9]+)*)__", name):
            key.append(("", *map(int, re.split(r"[._]", version[1]))))
            key.append(())
        else:
            pieces = re.split(r"([0-9]+)", name.lower())
            key.append((pieces[0], *map(int, pieces[1:2])))
            key.append(tuple(int(each) if at % 2 else each for at, each in enumerate(pieces)))
    return key


def up_part(sql: bytes) -> bytes:
    down = _DOWN_PART(sql)
    return sql[: down.start()] if down else sql
