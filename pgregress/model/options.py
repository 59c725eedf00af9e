"""What the user asked for, whether by flag, campaign key or API call."""

import re
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Literal

DEFAULT_DBNAME = "regression"
DEFAULT_TIMEOUT = 60.0


@dataclass(frozen=True, slots=True)
class Selection:
    """What to run."""

    tests: tuple[str, ...] = ()  # names or globs
    campaign: str | None = None  # a name under schedules/, or a path
    suite: Path | None = None
    schedules: tuple[Path, ...] = ()
    waves: tuple[int, ...] = ()
    modes: tuple[str, ...] = ()
    shard: tuple[int, int] | None = None  # (I, N), counted from 1
    strict: bool = False  # every selected file gates
    cwd: Path = field(default_factory=Path.cwd)


@dataclass(frozen=True, slots=True)
class EndpointSpec:
    """Where to run. An empty field leaves the campaign's value, or the default."""

    dsn: str | None = field(default=None, repr=False)  # may hold a password
    use_existing: bool = False
    restart_command: str | None = None
    server_srcdir: str | None = None

    # The test database.
    dbname: str | None = None
    encoding: str | None = None
    locale: str | None = None
    extensions: tuple[str, ...] = ()

    # A private server.
    bindir: Path | None = None
    pg: str | None = None
    port: int | None = None
    settings: tuple[tuple[str, str], ...] = ()
    preload: tuple[str, ...] = ()
    config_files: tuple[Path, ...] = ()
    extension_dir: Path | None = None
    valgrind: bool = False
    initdb_options: tuple[str, ...] = ()  # in place of those that make the cluster C and UTF8

    def over(self, base: "EndpointSpec") -> "EndpointSpec":
        """These choices on top of `base`: lists add up, single values win."""
        changes = {}
        for name in (each.name for each in fields(self)):
            if (value := getattr(self, name)) or (name, value) == ("port", 0):
                changes[name] = getattr(base, name) + value if isinstance(value, tuple) else value
        return replace(base, **changes)


@dataclass(frozen=True, slots=True)
class RunOptions:
    """How to run."""

    endpoint: EndpointSpec = EndpointSpec()
    jobs: int | None = None  # the most tests at once; None leaves a group whole
    serial: bool = False  # the endpoint takes one connection at a time
    timeout: float | None = None  # per statement, over the campaign's; 0 for none
    env: tuple[tuple[str, str], ...] = ()  # over the campaign's
    dlpath: Path | None = None
    client: Literal["builtin", "psql"] = "builtin"
    psql: Path | None = None
    psql_version: str | None = None
    client_copy: bool = False
    client_inserts: bool = False  # as client_copy, but never with COPY FROM STDIN
    out: Path | None = None


_DURATION = re.compile(r"\s*(\d+(?:\.\d+)?)\s*(ms|s|m|min|h|)\s*", re.IGNORECASE | re.ASCII)
_SECONDS = {"ms": 0.001, "": 1, "s": 1, "m": 60, "min": 60, "h": 3600}


def parse_duration(text: str) -> float:
    """Seconds. Raises ValueError, whose text names the bad value."""
    match = _DURATION.fullmatch(text)
    if not match:
        raise ValueError(f'"{text}" is not a duration such as 500ms, 30s or 2m')
    return float(match[1]) * _SECONDS[match[2].lower()]
