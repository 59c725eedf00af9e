"""`cache: true`: which prerequisites a snapshot can stand for, and the key that keeps it true."""

import hashlib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from pgregress.model.options import RunOptions
from pgregress.model.plan import Plan, PlannedTest

_PACKAGE = Path(__file__).parents[1]
# Shell commands, and files in a run's own folder, leave traces that no snapshot holds.
_REACHES_OUTSIDE = re.compile(
    rb"(?im)^\s*\\(?:!|o\b|out\b|w\b|set\b.*`)|PG_ABS_BUILDDIR|\bprogram\s+'"
)
_FILE_NAME = re.compile(rb"(?<![\w./-])[\w./-]*[./][\w-]+")
_VARIABLE = re.compile(rb"\\getenv\s+\S+\s+(\w+)")


@dataclass(frozen=True, slots=True)
class CachedStart:
    groups: int = 0  # how many of the plan's first groups
    key: str | None = None


def cached_start(plan: Plan, options: RunOptions) -> CachedStart:
    """A test that the user asked for always runs, so only prerequisites are cached."""
    if options.endpoint.dsn:
        return CachedStart()
    groups = list(takewhile(lambda group: all(map(_may_be_cached, group)), plan.groups))
    if not groups:
        return CachedStart()
    tests = [test for group in groups for test in group]
    scripts = dict(with_included([test.sql_file for test in tests], plan.suite_dir))
    if any(map(_REACHES_OUTSIDE.search, scripts.values())):
        return CachedStart()
    text = b"\n".join(scripts.values())
    ingredients = (
        [
            [(test.name, str(test.skipped_lines), test.timeout) for test in group]
            for group in groups
        ],
        scripts,
        [(name, os.environ.get(os.fsdecode(name))) for name in _VARIABLE.findall(text)],
        (plan.suite_dir, plan.env, plan.upstream_tag),
        (options.env, options.dlpath, options.client, options.psql, options.psql_version),
        [_stamps(folder) for folder in (plan.suite_dir / "data", options.dlpath) if folder],
        _stamps(_PACKAGE / "psql"),  # the transcripts are cached too
    )
    return CachedStart(len(groups), hashlib.sha256(repr(ingredients).encode()).hexdigest())


def _may_be_cached(test: PlannedTest) -> bool:
    return test.cache and not test.selected


def with_included(paths: list[Path], suite_dir: Path) -> Iterator[tuple[Path, bytes]]:
    """The scripts and those they name; of any other file that they name, its size and time."""
    seen = set(paths)
    for path in paths:
        text = path.read_bytes()
        yield path, text
        for name in sorted(map(os.fsdecode, set(_FILE_NAME.findall(text)))):
            for named in (suite_dir / name.lstrip("/"), path.parent / name):
                if named not in seen and os.path.isfile(named):
                    seen.add(named)
                    if named.suffix in (".sql", ".psql"):
                        paths.append(named)
                    else:
                        yield named, repr(_stamp(named)).encode()


def _stamps(folder: Path) -> list[tuple[str, int, int]]:
    walk = (os.path.join(top, name) for top, _, names in os.walk(folder) for name in names)
    return sorted(
        _stamp(path) for path in walk if os.path.isfile(path) and not path.endswith(".pyc")
    )


def _stamp(path: str | Path) -> tuple[str, int, int]:
    status = os.stat(path)
    return str(path), status.st_size, status.st_ctime_ns
