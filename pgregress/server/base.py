"""This module says what a run needs from the server that it tests, whoever owns that server."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, field

from pgregress.host.installations import version_numbers
from pgregress.model.errors import Problem
from pgregress.model.options import DEFAULT_DBNAME, Options
from pgregress.model.progress import Progress
from pgregress.server.admin import Admin
from pgregress.server.journal import Journal
from pgregress.server.log import ServerLog
from pgregress.server.session_settings import SessionSettings, check_session, session_resets
from pgregress.server.staging import Mirror


class LeaseRequest(NamedTuple):
    srcdir: Path | None = None  # Tests are to see this folder as PG_ABS_SRCDIR.
    builddir: Path | None = None  # Tests are to see this folder as PG_ABS_BUILDDIR.
    snapshot: str | None = None  # Start from the state saved under this key, if there is one.
    any_name: bool = False  # On a shared server, it gets a name that no other run has.


class Folders(NamedTuple):
    """These are PG_ABS_SRCDIR, PG_ABS_BUILDDIR and PG_LIBDIR, as tests should see them."""

    srcdir: str = ""
    builddir: str = ""
    libdir: str = "$libdir"


class Database(Struct, frozen=True):
    """A Database holds the connection settings of a lease. It can be sent to a worker."""

    conninfo: Mapping[str, str]
    # This is the caller's environment, with libpq's variables pointing at this server.
    env: Mapping[str, str]
    name: str
    description: str  # It never holds a password.
    server_version: str
    platform: str  # resultmap's patterns match this triple. It is empty if the server has none.
    private: bool = False
    bindir: Path | None = None
    folders: Folders = field(default_factory=Folders)
    mirror: Mirror | None = None  # It stands in for a suite's folder that the server cannot read.
    journal: Journal | None = None  # Tests report to it what must be cleaned up.
    protected: str | None = None  # The tests may name this database, but it is somebody else's.
    # The database that this one is a copy of, if that would keep a test from dropping a role.
    template_in_the_way: str | None = None
    not_applied: Sequence[str] = ()  # The server refused these settings of pg_regress's.
    log: ServerLog = field(default_factory=ServerLog)

    __repr__ = object.__repr__  # Its connection settings may hold a password.

    @property
    def major(self) -> int | None:
        return next(iter(version_numbers(self.server_version)), None)


class Recovery(NamedTuple):
    up: bool
    restarted: bool = False  # What tests had loaded may be lost, so prerequisites must run again.


@dataclass
class Lease(ABC):
    """A Lease is the use of one clean database, until the block that took it ends."""

    database: Database
    _: KW_ONLY
    restored: bytes | None = None  # Its snapshot had this blob.

    @abstractmethod
    def recover(self) -> Recovery:
        """Wait for the server after a lost connection, and restart it if that is possible."""

    def save_snapshot(self, key: str, blob: bytes) -> None:  # noqa: B027
        """Save the present state, if the server is ours to save. No test may be connected."""

    def into_template(self, changed: bool) -> "Template":
        """Give the database up as a template. `changed` says whether anything has run on it."""
        raise NotImplementedError

    def keep(self, owner: Path) -> str:
        """Have the database outlive this process, and return how psql reaches it.

        The lease is of no further use. `owner` is the folder whose next run removes the database.
        """
        raise NotImplementedError


class Template(ABC):
    """A Template is a database as it was at some point. Any thread may take a copy of it."""

    @abstractmethod
    def lease(self) -> AbstractContextManager[Lease]:
        """Return a context that holds a copy, and then removes it with all that tests made."""

    @abstractmethod
    def close(self) -> None:
        """Remove the template. The first of a family is closed last, as the others rest on it."""


class Server(ABC):
    """A Server hands out databases. Any number of its leases may be held at once."""

    can_copy = False  # Its leases can become templates.

    def __init__(self, options: Options, progress: Progress) -> None:
        self.options = options
        self.dbname = options.dbname or DEFAULT_DBNAME
        self.progress = progress
        self.warnings: list[Problem] = []
        self._checked: SessionSettings | None = None

    @abstractmethod
    def lease(self, request: LeaseRequest) -> AbstractContextManager[Lease]:
        """Return a context that holds a clean database, and then removes all that tests made."""

    def session_settings(self, database: Database, env: Mapping[str, str]) -> SessionSettings:
        """Return how a session gets the settings that `env` asks for. The server is asked once."""
        if not (self._checked and self._checked.is_for(env)):
            resets = (
                [] if database.private else session_resets(Admin(database.conninfo, database.env))
            )
            self._checked = check_session(
                database.conninfo, env, database.env, database.not_applied, resets
            )
        return self._checked

    def folders(self, request: LeaseRequest, libdir: Path | None = None) -> Folders:
        """Return the folders as tests see them on a server that needs no copies of them."""
        srcdir = self.options.server_srcdir or str(request.srcdir or "")
        libdir = self.options.dlpath or libdir
        return Folders(srcdir, str(request.builddir or ""), str(libdir or "$libdir"))

    def warn(self, *problems: Problem) -> None:
        self.warnings += (each for each in problems if each not in self.warnings)
