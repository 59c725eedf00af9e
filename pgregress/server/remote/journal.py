"""The record of what a run created outside its database, by name and OID.

One file a run, of JSON lines, locked for as long as the run lives. The first line names the server.
"""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from pgregress.host.cache import cache_folder, key_of
from pgregress.host.locks import try_lock
from pgregress.server.admin import Admin, Rows, literal
from pgregress.server.remote.statements import Kind, changes_in
from pgregress.wire.errors import WireError

FORMAT = 1
GONE = 0  # the OID of what was rolled back or dropped again
MAY_CREATE = re.compile(rb"(?i)\bcreate\s+(?:role|user|group|database|tablespace)\b")

Record = Mapping[str, Any]

_NO_OID = -1
_LOOKUP_TIMEOUT = 5.0
_CATALOGS = {
    Kind.DATABASE: ("pg_database", "datname"),
    Kind.TABLESPACE: ("pg_tablespace", "spcname"),
    Kind.ROLE: ("pg_roles", "rolname"),
}


class Shared(NamedTuple):
    """An object of the whole cluster."""

    kind: Kind
    name: str
    oid: int


def shared_objects(admin: Admin) -> list[Shared]:
    """Those that exist now, as far as the endpoint has the catalogs."""
    return [each for kind in Kind for each in _listed(kind, admin.attempt(_listing(kind)) or [])]


def _named(admin: Admin, kind: Kind, names: Iterable[tuple[str, str]]) -> list[Shared]:
    """The objects of one kind among `names`, which are (kind, name)."""
    wanted = ", ".join(literal(name) for each, name in names if each == kind)
    if not wanted:
        return []
    return _listed(kind, admin.query(f"{_listing(kind)} WHERE {_CATALOGS[kind][1]} IN ({wanted})"))


def _listing(kind: Kind) -> str:
    catalog, name = _CATALOGS[kind]
    return f"SELECT {name}, oid FROM pg_catalog.{catalog}"


def _listed(kind: Kind, rows: Rows) -> list[Shared]:
    pairs = (row for row in rows if len(row) == 2)
    return [Shared(kind, name, int(oid)) for name, oid in pairs if name and oid and oid.isdecimal()]


@dataclass(slots=True)
class Journal:
    """Where a test's client reports. The default one records nothing: its server is thrown away."""

    file: Path | None = None
    # For looking OIDs up, which must never happen on the test's own connection.
    conninfo: Mapping[str, str] | None = field(default=None, repr=False)
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    _pending: set[tuple[Kind, str]] = field(default_factory=set)

    def offline(self) -> "Journal":
        """For an endpoint that takes one connection: OIDs are looked up when the run ends."""
        return replace(self, conninfo=None)

    def may_record(self, sql: bytes) -> bool:
        return bool(self.file and MAY_CREATE.search(sql))

    def command_succeeded(self, tag: bytes, sql: bytes) -> None:
        if not self.file:
            return
        for kind, name, was in changes_in(tag, sql):
            self._write("renamed" if was else "created", kind, name, was=was)
            self._pending.add((kind, name))

    def transaction_ended(self) -> None:
        pending, self._pending = self._pending, set()
        if not pending or self.conninfo is None:
            return
        try:
            with Admin(self.conninfo, self.env, _LOOKUP_TIMEOUT) as admin:
                found = [each for kind in Kind for each in _named(admin, kind, pending)]
        except WireError:
            self.conninfo = None  # rather than wait for it again after every CREATE
            return
        oids = {(each.kind, each.name): each.oid for each in found}
        for kind, name in pending:
            self._write("seen", kind, name, oid=oids.get((kind, name), GONE))

    def creating_database(self, name: str, oid: int) -> None:
        self._write("created", Kind.DATABASE, name, oid=oid)

    def created_database(self, name: str, admin: Admin) -> None:
        self._write("created", Kind.DATABASE, name, certain=True)
        with suppress(WireError):  # an engine need not have the catalog
            if found := _named(admin, Kind.DATABASE, [(Kind.DATABASE, name)]):
                self._write("seen", Kind.DATABASE, name, oid=found[0].oid)

    def _write(self, event: str, kind: Kind, name: str, **details: object) -> None:
        if self.file:
            _append(self.file, {"event": event, "kind": kind, "name": name, **details})


class JournalFile:
    """A journal that this process holds: its own run's, or a dead one's."""

    def __init__(self, path: Path, lock: int, alive: bool) -> None:
        self.path = path
        self.alive = alive
        self._lock = lock

    @classmethod
    def begin(cls, server: str, existing: Iterable[Shared]) -> "JournalFile":
        path = cache_folder("journals") / f"{key_of(FORMAT, server)}-{os.urandom(8).hex()}.jsonl"
        lock = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
        try_lock(lock)  # nobody takes the lock of an empty journal
        before = [(each.kind, each.oid) for each in existing]
        _append(path, {"format": FORMAT, "server": server, "before": before})
        return cls(path, lock, alive=True)

    @classmethod
    def of_dead_runs(cls, server: str) -> Iterator["JournalFile"]:
        for path in cache_folder("journals").glob(f"{key_of(FORMAT, server)}-*.jsonl"):
            with suppress(OSError):  # its run has just ended
                lock = os.open(path, os.O_RDWR)
                if os.fstat(lock).st_size and try_lock(lock):
                    yield cls(path, lock, alive=False)
                else:
                    os.close(lock)

    def ours(self, admin: Admin) -> list[Shared]:
        """What the run created and is still there, in the order in which to drop it."""
        header, *records = list(_read(self.path)) or [{}]
        try:
            before = {(kind, oid) for kind, oid in header["before"]}
        except (KeyError, TypeError, ValueError):
            return []  # damaged, and we drop nothing on a guess
        claims = _claims(records)
        existing: list[Shared] = []
        for kind in Kind:
            if any(listed == kind for listed, _ in before):
                existing += _named(admin, kind, claims)
            elif self.alive and kind == Kind.DATABASE:
                # With no catalog, only the database that we ourselves created is beyond doubt.
                certain = (each for each in records if each.get("certain"))
                existing += (Shared(kind, each["name"], _NO_OID) for each in certain)

        def claimed(each: Shared) -> bool:
            # Since a dead run, anybody may have made an object of the same name.
            oid = claims.get((each.kind, each.name), GONE)
            return oid == each.oid or (oid is None and self.alive)

        return [each for each in existing if claimed(each) and (each.kind, each.oid) not in before]

    def close(self, settled: bool) -> None:
        """An unsettled journal is left for the next run."""
        os.close(self._lock)
        if settled:
            with suppress(OSError):  # another run has it open, and will find nothing to do
                self.path.unlink()


def _claims(records: Iterable[Record]) -> dict[tuple[str, str], int | None]:
    """The OID of each name that the run created; None where it was never looked up."""
    claims: dict[tuple[str, str], int | None] = {}
    for record in records:
        match record:
            case {"event": "created", "kind": str(kind), "name": str(name)}:
                claims[kind, name] = record.get("oid")
            case {"event": "renamed", "kind": str(kind), "name": str(name), "was": str(was)}:
                # The old name stays too, in case the rename is rolled back.
                if claims.get((kind, was), GONE) != GONE:
                    claims[kind, name] = None
            case {"event": "seen", "kind": str(kind), "name": str(name), "oid": int(oid)}:
                if claims.get((kind, name), GONE) is None:
                    claims[kind, name] = oid
    return claims


def _append(path: Path, record: Record) -> None:
    # One write in append mode, so that the lines of concurrent tests do not mix.
    with path.open("ab", buffering=0) as file:
        file.write(json.dumps(record).encode() + b"\n")


def _read(path: Path) -> Iterator[Record]:
    with suppress(FileNotFoundError):
        for line in path.read_bytes().splitlines():
            with suppress(ValueError):  # cut short by a full disk
                if isinstance(record := json.loads(line), dict):
                    yield record
