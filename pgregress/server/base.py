"""What a run needs from the server that it tests, whoever owns that server."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from pgregress.model.errors import Problem
from pgregress.model.options import DEFAULT_DBNAME, EndpointSpec
from pgregress.model.progress import Progress
from pgregress.server.installations import version_numbers
from pgregress.server.log import ServerLog
from pgregress.server.remote.journal import Journal
from pgregress.server.session_settings import Session, check_session


@dataclass(frozen=True, slots=True)
class Database:
    """A database that is ready for tests."""

    conninfo: Mapping[str, str] = field(repr=False)  # libpq keywords, perhaps with a password
    # The caller's environment, with libpq's variables pointing at this server.
    env: Mapping[str, str] = field(repr=False)
    name: str
    description: str  # never holds a password
    server_version: str
    platform: str  # the triple that resultmap's patterns match; empty if the server does not tell
    private: bool = False
    bindir: Path | None = None
    journal: Journal = field(default_factory=Journal)
    restored: bytes | None = None  # what was saved with the snapshot that it started from
    not_applied: tuple[str, ...] = ()  # pg_regress's database settings that the server refused

    @property
    def major(self) -> int | None:
        return next(iter(version_numbers(self.server_version)), None)


@dataclass(frozen=True, slots=True)
class Paths:
    """Folders as tests should see them: PG_ABS_SRCDIR, PG_ABS_BUILDDIR and PG_LIBDIR."""

    srcdir: str
    builddir: str
    libdir: str


@dataclass(frozen=True, slots=True)
class Recovery:
    up: bool
    restarted: bool = False  # and what tests had loaded may be lost: replay the prerequisites


class Endpoint(ABC):
    def __init__(self, spec: EndpointSpec, progress: Progress) -> None:
        self.spec = spec
        self.dbname = spec.dbname or DEFAULT_DBNAME
        self.progress = progress
        self.log = ServerLog()
        self.warnings: list[Problem] = []
        self._session: tuple[Mapping[str, str], Session] | None = None

    @abstractmethod
    def database(
        self, snapshot: str | None = None, scripts: Iterable[bytes] = ()
    ) -> AbstractContextManager[Database]:
        """A clean database, one at a time, from the snapshot of that key if there is one.

        `scripts`, the SQL about to run, is refused if it would change a database of the user's.
        """

    @abstractmethod
    def recover(self) -> Recovery:
        """After a lost connection: waits for the server, and restarts it if we can."""

    def save_snapshot(self, key: str, blob: bytes) -> None:  # noqa: B027
        """Keeps the server's present state, if it is ours to keep. No test may be connected."""

    @contextmanager
    def paths(
        self, srcdir: Path, builddir: Path, dlpath: Path | None, scripts: Iterable[bytes]
    ) -> Iterator[Paths]:
        """Where `scripts` and the server can both find the run's files."""
        yield Paths(self.spec.server_srcdir or str(srcdir), str(builddir), str(dlpath or "$libdir"))

    def session(self, database: Database, env: Mapping[str, str]) -> Session:
        """How tests get the session settings of `env`. The server is asked only once."""
        if not self._session or self._session[0] != env:
            self._session = env, self._check_session(database, env)
        return self._session[1]

    def _check_session(self, database: Database, env: Mapping[str, str]) -> Session:
        return check_session(database.conninfo, env, database.env, database.not_applied)

    def warn(self, *problems: Problem) -> None:
        self.warnings += (each for each in problems if each not in self.warnings)
