"""The copy of PostgreSQL's regression files that a campaign pins."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from pgregress.model.text import digest

# All that a run reads of src/test/regress.
PINNED = ("sql", "expected", "data", "resultmap", "parallel_schedule")


def checked_tag(text: str) -> str:
    """A tag is also a folder's name and an argument to git. Raises ValueError."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._+-]{0,99}", text):
        raise ValueError(f'"{text}" is not a tag such as REL_18_3')
    return text


def version_of(tag: str) -> str | None:
    """REL_18_3 is version 18.3."""
    match = re.fullmatch(r"REL_([0-9]+)_([0-9]+)", tag)
    return f"{match[1]}.{match[2]}" if match else None


def checkout_dir(root: Path, tag: str) -> Path:
    return root / ".internal" / "upstream" / tag


def pinned_paths(directory: Path) -> list[str]:
    """Relative, with forward slashes. Hidden files are git's or a file manager's."""
    found = [name for name in PINNED if (directory / name).is_file()]
    for name in PINNED:
        for parent, _, files in os.walk(directory / name):
            folder = Path(parent).relative_to(directory).as_posix()
            found += (f"{folder}/{file}" for file in files if not file.startswith("."))
    return sorted(found)


def file_digests(directory: Path, paths: Iterable[str]) -> dict[str, str]:
    return {path: digest((directory / path).read_bytes()) for path in paths}


def lock_mismatches(directory: Path, locked: dict[str, str], unread: set[str] | None = None) -> str:
    """How the files differ from the lock's, or "". Those in `unread` need only be there."""
    present = set(pinned_paths(directory))
    digests = file_digests(directory, (present & locked.keys()) - (unread or set()))
    kinds = {
        "changed": [path for path, found in digests.items() if found != locked[path]],
        "missing": list(locked.keys() - present),
        "not in the lock": list(present - locked.keys()),
    }
    return "; ".join(f"{kind}: {_some(paths)}" for kind, paths in kinds.items() if paths)


def _some(paths: list[str], most: int = 5) -> str:
    more = f" and {len(paths) - most} more" if len(paths) > most else ""
    return ", ".join(sorted(paths)[:most]) + more
