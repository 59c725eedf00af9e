"""This module knows the copy of PostgreSQL's regression files that a campaign pins."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from pgregress.model.options import ISOLATION_DBNAME
from pgregress.model.text import digest
from pgregress.render.words import some


class UpstreamSuite(NamedTuple):
    """An UpstreamSuite is where a checkout of PostgreSQL keeps its tests of one kind."""

    path: str
    tests: str  # The folder within `path` that holds them.
    schedule: str
    dbname: str = ""  # Where it is not the default.


SUITES = {
    "script": UpstreamSuite("src/test/regress", "sql", "parallel_schedule"),
    "isolation": UpstreamSuite(
        "src/test/isolation", "specs", "isolation_schedule", ISOLATION_DBNAME
    ),
}
# This is all that a run reads of those folders.
PINNED = (
    *(name for suite in SUITES.values() for name in (suite.tests, suite.schedule)),
    *("expected", "data", "resultmap"),
)


class Upstream(Struct, frozen=True):
    tag: str
    source: str = ""  # Where to fetch it from, if not from PostgreSQL's own repository.
    kind: str = "script"

    @property
    def suite(self) -> UpstreamSuite:
        return SUITES[self.kind]

    def directory(self, root: Path) -> Path:
        """Return the folder of the pinned files. A tag cannot hold an @."""
        name = self.tag if self.kind == "script" else f"{self.tag}@{self.kind}"
        return checkouts_dir(root) / name


def checked_tag(text: str) -> str:
    """Return the tag, or raise ValueError: it must be safe as a folder's name and for git."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._+-]{0,99}", text):
        raise ValueError(f'"{text}" is not a tag such as REL_18_3')
    return text


def version_of(tag: str) -> str | None:
    """Return the version of a release's tag: 18.3 for REL_18_3."""
    match = re.fullmatch(r"REL_([0-9]+)_([0-9]+)", tag)
    return f"{match[1]}.{match[2]}" if match else None


def checkouts_dir(root: Path) -> Path:
    return root / ".internal" / "upstream"


def pinned_paths(directory: Path) -> list[str]:
    """Return the relative paths of the files to pin. Hidden ones are git's or an editor's."""
    found = [name for name in PINNED if (directory / name).is_file()]
    for name in PINNED:
        for parent, _, files in os.walk(directory / name):
            folder = Path(parent).relative_to(directory).as_posix()
            found += (f"{folder}/{file}" for file in files if not file.startswith("."))
    return sorted(found)


def file_digests(directory: Path, paths: Iterable[str]) -> dict[str, str]:
    return {path: digest((directory / path).read_bytes()) for path in paths}


def lock_mismatches(directory: Path, locked: dict[str, str], unread: Iterable[str] = ()) -> str:
    """Return how the files differ from the lock's, or "". Those in `unread` need only exist."""
    present = set(pinned_paths(directory))
    digests = file_digests(directory, present.intersection(locked).difference(unread))
    kinds = {
        "changed": [path for path, found in digests.items() if found != locked[path]],
        "missing": list(locked.keys() - present),
        "not in the lock": list(present - locked.keys()),
    }
    return "; ".join(f"{kind}: {some(sorted(paths))}" for kind, paths in kinds.items() if paths)
