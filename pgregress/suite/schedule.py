"""pg_regress's schedule files."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pgregress.model.errors import HarnessError, Problem
from pgregress.suite.user_input import is_safe_name, read_text, unsafe_name


@dataclass(frozen=True, slots=True)
class ParallelGroup:
    """Tests that run at the same time."""

    names: tuple[str, ...]
    file: str = ""
    line: int = 0


def read_schedules(paths: Iterable[Path]) -> list[ParallelGroup]:
    return [group for path in paths for group in parse_schedule(read_text(path), str(path))]


def parse_schedule(text: str, file: str) -> list[ParallelGroup]:
    """More lenient than pg_regress about spaces, letter case and comments after the names.

    `ignore:` lines, which schedules had up to 15, are passed over: what gates is a campaign's say.
    """
    groups, problems = [], []
    for number, line in enumerate(text.splitlines(), 1):
        content = line.partition("#")[0].strip()
        keyword, colon, rest = content.partition(":")
        keyword, names = keyword.strip().lower(), tuple(rest.split())
        if keyword == "test" and names:
            groups.append(ParallelGroup(names, file, number))
            problems += [unsafe_name(n, file, number) for n in names if not is_safe_name(n)]
        elif content and not (keyword == "ignore" and colon):
            fix = 'write "test: NAME...", or start a comment with #'
            problems.append(Problem(f'"{content[:80]}" is not a schedule line', fix, file, number))
    if problems:
        raise HarnessError(*problems)
    return groups
