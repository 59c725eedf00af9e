"""Lets one process at a time work in a folder under .internal/."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock


@contextmanager
def exclusively(folder: Path) -> Iterator[None]:
    """Makes the folder, which ignores itself in git."""
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        (folder / ".gitignore").write_text("*\n")
        yield
