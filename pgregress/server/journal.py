"""A journal records what tests created outside their database, by name and OID.

It is one file of JSON lines, locked for as long as its lease lasts. The first line names the
server. Nothing is ever dropped unless a line here has its OID.
"""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct

from pgregress.host.cache import cache_folder, key_of
from pgregress.host.files import try_lock
from pgregress.script.effects import Action, effects
from pgregress.server.admin import Admin, Rows, literal
from pgregress.wire.errors import ConnectError, WireError

FORMAT = 1

_NO_OID = -1
_LOOKUP_TIMEOUT = 5.0
# These are in the order in which their objects can be dropped.
_CATALOGS = {
    "database": ("pg_database", "datname"),
    "tablespace": ("pg_tablespace", "spcname"),
    "role": ("pg_roles", "rolname"),
}
_MAY_CREATE = re.compile(rb"(?i)\bcreate\s+(?:role|user|group|database|tablespace)\b")
_MAY_REMOVE = re.compile(rb"(?i)drop[\s_]*(?:role|user|group|database|db|tablespace|%|')")
_MAY_ROLL_BACK = re.compile(rb"(?i)\b(?:rollback|abort)\b")
_UNTRACKED = "-c pg_stat_statements.track=none"

Name = tuple[str, str]  # This is a noun, such as "role", and a name.


class ClusterObject(NamedTuple):
    noun: str
    name: str
    oid: int


def cluster_objects(admin: Admin) -> list[ClusterObject]:
    """Return the databases, tablespaces and roles, as far as the endpoint has their catalogs."""
    return [o for noun in _CATALOGS for o in _objects(noun, admin.attempt(_listing(noun)) or [])]


def _named(admin: Admin, names: Iterable[Name]) -> list[ClusterObject]:
    found, names = [], list(names)
    for noun, (_, column) in _CATALOGS.items():
        if wanted := ", ".join(literal(name) for each, name in names if each == noun):
            found += _objects(noun, admin.query(f"{_listing(noun)} WHERE {column} IN ({wanted})"))
    return found


def _listing(noun: str) -> str:
    catalog, column = _CATALOGS[noun]
    return f"SELECT {column}, oid FROM pg_catalog.{catalog}"


def _objects(noun: str, rows: Rows) -> list[ClusterObject]:
    pairs = (row for row in rows if len(row) == 2)
    return [ClusterObject(noun, n, int(oid)) for n, oid in pairs if n and oid and oid.isdecimal()]


class Journal(Struct):
    """A test's client reports to its Journal, which looks OIDs up on a connection of its own.

    The look-up happens as each transaction ends. If it has to wait for the end of the test, a name
    is forgotten as soon as anything may have dropped its object, since somebody else could reuse
    it.
    """

    file: Path
    conninfo: Mapping[str, str]
    env: Mapping[str, str]
    # These map each name that awaits its look-up to the object's earlier name, if it was renamed.
    _uncommitted: dict[Name, str | None] = {}
    _committed: dict[Name, str | None] = {}

    __repr__ = object.__repr__  # Its connection settings may hold a password.

    def may_record(self, sql: bytes) -> bool:
        return bool(_MAY_CREATE.search(sql))

    def command_succeeded(self, tag: bytes, sql: bytes) -> None:
        verb, _, noun = tag.decode().lower().partition(" ")
        for effect in (each for each in effects(sql) if each.noun == noun):
            if effect.action is Action.CONFIGURE and verb == "alter":
                self._write("configured", noun, effect.name)
            creates = effect.action is Action.CREATE and noun in _CATALOGS
            if creates and verb == ("alter" if effect.was else "create"):
                # If the old name has not been looked up yet, the new one takes its place.
                waiting = self._committed | self._uncommitted
                was = effect.was and waiting.get((noun, effect.was), effect.was)
                self._uncommitted[noun, effect.name] = was

    def about_to_run(self, text: bytes) -> None:
        """Forget the names whose objects this SQL or shell command may drop or roll back."""
        if self._uncommitted and _MAY_ROLL_BACK.search(text):
            self._uncommitted.clear()
        if (self._committed or self._uncommitted) and (drops := len(_MAY_REMOVE.findall(text))):
            dropped = [(e.noun, e.name) for e in effects(text) if e.action is Action.DROP]
            if sum(noun in _CATALOGS for noun, _ in dropped) < drops:  # Some have no clear name.
                dropped = [*self._committed, *self._uncommitted]
            for name in dropped:
                self._committed.pop(name, None)
                self._uncommitted.pop(name, None)

    def transaction_ended(self, committed: bool) -> None:
        if committed:
            self._committed |= self._uncommitted
        self._uncommitted.clear()

    def look_up(self) -> None:
        """Record the OID of each object that has been committed since the last look-up."""
        if not self._committed:
            return
        with suppress(WireError), self._unseen_admin() as admin:
            for noun, name, oid in _named(admin, self._committed):
                was = self._committed[noun, name]
                self._write("renamed" if was else "created", noun, name, oid=oid, was=was)
            self._committed.clear()

    def record_database(self, name: str, oid: int) -> None:
        self._write("created", "database", name, oid=oid)

    def look_up_database(self, name: str, admin: Admin) -> None:
        found = []
        with suppress(WireError):  # An engine need not have the catalog.
            found = _named(admin, [("database", name)])
        self.record_database(name, found[0].oid if found else _NO_OID)

    def _unseen_admin(self) -> Admin:
        """Return a connection whose queries stay out of pg_stat_statements, if that is allowed."""
        options = f"{self.env.get('PGOPTIONS', '')} {_UNTRACKED}"
        admin = Admin({**self.conninfo, "options": options}, self.env, _LOOKUP_TIMEOUT)
        try:
            admin.connect()
        except ConnectError:  # A pooler takes no options, and only a superuser may set that one.
            return Admin(self.conninfo, self.env, _LOOKUP_TIMEOUT)
        return admin

    def _write(self, event: str, noun: str, name: str, **details: object) -> None:
        _append(self.file, {"event": event, "kind": noun, "name": name, **details})


class JournalFile:
    """A JournalFile is a journal that this process has locked: its own, or a dead run's."""

    def __init__(self, path: Path, lock: int, alive: bool, server: str = "") -> None:
        self.path = path
        self.alive = alive
        self.server = server
        self.is_kept = False  # Its objects stay, for the next run to remove.
        self._lock = lock

    @property
    def password_file(self) -> Path:
        """Return the place for a libpq password file that lasts as long as the lease."""
        return self.path.with_suffix(".pgpass")

    @classmethod
    def begin(cls, server: str, existing: Iterable[ClusterObject]) -> "JournalFile":
        path = cache_folder("journals") / f"{key_of(FORMAT, server)}-{os.urandom(8).hex()}.jsonl"
        lock = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
        try_lock(lock)  # Nobody else takes the lock of an empty journal.
        before = [(each.noun, each.oid) for each in existing]
        _append(path, {"format": FORMAT, "server": server, "before": before})
        return cls(path, lock, alive=True, server=server)

    @classmethod
    def of_dead_runs(cls, server: str) -> Iterator["JournalFile"]:
        """Yield dead runs' journals for this server, and delete other dead runs' password files."""
        for path in cache_folder("journals").glob("*.jsonl"):
            is_ours = path.name.startswith(f"{key_of(FORMAT, server)}-")
            if is_ours or path.with_suffix(".pgpass").exists():
                with suppress(OSError):  # Its run has just ended.
                    lock = os.open(path, os.O_RDWR)
                    if not (os.fstat(lock).st_size and try_lock(lock)):
                        os.close(lock)
                    elif is_ours:
                        yield cls(path, lock, alive=False)
                    else:
                        cls(path, lock, alive=False).close(cleaned_up=False)

    def created(self, admin: Admin) -> list[ClusterObject]:
        """Return what was created and is still there, in the order in which to drop it."""
        header, *records = list(_read(self.path)) or [{}]
        try:
            before = {(noun, oid) for noun, oid in header["before"]}
        except (KeyError, TypeError, ValueError):
            return []  # It is damaged, and we drop nothing on a guess.
        claims: set[ClusterObject] = set()
        for record in records:
            match record:
                case {"event": "created", "kind": str(noun), "name": str(name), "oid": int(oid)}:
                    claims.add(ClusterObject(noun, name, oid))
                case {"event": "renamed", "kind": str(noun), "name": str(name), "oid": int(oid)}:
                    if any((noun, record.get("was")) == each[:2] for each in claims):
                        claims.add(ClusterObject(noun, name, oid))
        if not any(noun == "database" for noun, _ in before):
            # With no catalog, only the database that this very lease created is beyond doubt.
            return [each for each in claims if each.oid == _NO_OID and self.alive]
        found = _named(admin, (each[:2] for each in claims))
        return [each for each in found if each in claims and (each.noun, each.oid) not in before]

    def configured(self) -> set[Name]:
        """Return the settings that tests changed, each with "system", "role" or "database"."""
        records = (each for each in _read(self.path) if each.get("event") == "configured")
        return {(str(each.get("kind")), str(each.get("name"))) for each in records}

    def add_configured(self, settings: Iterable[Name]) -> None:
        for noun, name in settings:
            _append(self.path, {"event": "configured", "kind": noun, "name": name})

    def close(self, cleaned_up: bool) -> None:
        """Unlock the journal. Unless its objects were cleaned up, leave it for the next run."""
        self.password_file.unlink(missing_ok=True)
        os.close(self._lock)
        if cleaned_up:
            with suppress(OSError):  # Another run has it open, and will find nothing to do.
                self.path.unlink()


def _append(path: Path, record: Mapping[str, Any]) -> None:
    # It is one write in append mode, so that the lines of concurrent tests do not mix.
    with path.open("ab", buffering=0) as file:
        file.write(json.dumps(record).encode() + b"\n")


def _read(path: Path) -> Iterator[Mapping[str, Any]]:
    with suppress(FileNotFoundError):
        for line in path.read_bytes().splitlines():
            with suppress(ValueError):  # A full disk may have cut the line short.
                if isinstance(record := json.loads(line), dict):
                    yield record
