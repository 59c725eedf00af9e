"""This module holds what pg_regress's command line asks for."""

from pathlib import Path

from msgspec import Struct

from pgregress.model.options import DEFAULT_DBNAME


class RegressFlags(Struct, frozen=True):
    """Each field is the flag of that name. Folders are absolute."""

    cwd: Path
    inputdir: Path
    outputdir: Path
    expecteddir: Path | None = None
    dlpath: Path | None = None
    bindir: Path | None = None  # None: programs are on PATH

    schedules: tuple[str, ...] = ()  # as typed, which is how messages name them
    tests: tuple[str, ...] = ()
    max_connections: int = 0
    max_concurrent_tests: int = 0

    host: str | None = None
    port: int | None = None
    user: str | None = None
    temp_instance: Path | None = None
    temp_configs: tuple[str, ...] = ()
    debug: bool = False

    use_existing: bool = False
    dbnames: tuple[str, ...] = (DEFAULT_DBNAME,)  # tests run in the first
    roles: tuple[str, ...] = ()
    extensions: tuple[str, ...] = ()
    encoding: str | None = None
    no_locale: bool = False

    launcher: str | None = None
    # These are pgregress's own.
    real_psql: bool = False
    timeout: float = 0
    extension_dirs: tuple[Path, ...] = ()
    isolation: bool = False  # The tests are specs, as for pg_isolation_regress.
    blocked_after: float = 0
