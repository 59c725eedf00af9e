"""This module reads and checks what users write: small text files, and the names of tests."""

import re
from collections.abc import Iterable
from pathlib import Path

from pgregress.model.errors import Problem, harness_error

MAX_BYTES = 16 * 1024 * 1024  # The largest campaign, schedule or lock.

_UNSAFE = re.compile(r"[\x00-\x1f\x7f\\]|^[A-Za-z]:|(?:^|/)\.{0,2}(?:/|$)")
_MAX_NAME_BYTES = 240  # File systems allow 255, and suffixes are added.


def is_safe_name(name: str) -> bool:
    """Return whether `name` can only mean a file inside the folder that it is looked up in."""
    return not _UNSAFE.search(name) and len(name.encode(errors="replace")) <= _MAX_NAME_BYTES


def unsafe_name(name: str, file: object = "", line: int = 0) -> Problem:
    fix = "name a file inside the suite's sql/ folder, without .sql"
    return Problem(f'"{name}" cannot be the name of a test', fix, str(file), line)


def spec_file(directory: Path, name: str) -> Path:
    return directory / "specs" / f"{name}.spec"


def script_file(suite_dir: Path, name: str) -> Path:
    return suite_dir / f"sql/{name}.sql"


def read_text(path: Path) -> str:
    """Return the text of a file that people edit, without a BOM and with its own line ends."""
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise harness_error(f"the file is larger than {MAX_BYTES >> 20} MB", file=path)
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise harness_error("the file is not UTF-8", "save it as UTF-8", path, line) from None


def did_you_mean(word: str, choices: Iterable[str], otherwise: str) -> str:
    """Return a hint that names the choice closest to `word`, or `otherwise` if none is close."""
    from difflib import get_close_matches  # A passing run does without it.

    by_lower_case = {choice.lower(): choice for choice in choices}
    near = get_close_matches(word.lower()[:100], by_lower_case, n=1)
    return f'did you mean "{by_lower_case[near[0]]}"?' if near else otherwise
