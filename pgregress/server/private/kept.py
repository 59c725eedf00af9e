"""A kept server is a private server that stays, for the user to connect to. No run uses one.

Each has an owner: the installation's folder after `server start`, or the project's after --keep.
The cache has a record of it under that name.
"""

import os
from contextlib import ExitStack, suppress
from pathlib import Path

import msgspec

from pgregress.host.cache import cache_folder, key_of
from pgregress.host.files import exclusively, is_locked, write_atomically
from pgregress.host.processes import wait_until
from pgregress.host.signals import uninterrupted
from pgregress.server.private.archives import Archive
from pgregress.server.private.cluster import Address, Cluster
from pgregress.server.private.postmaster import LOG, stop_server
from pgregress.server.private.recipe import Recipe
from pgregress.server.private.temp_folders import TempFolder


class KeptServer(msgspec.Struct):
    bindir: str
    version: str
    home: str
    port: int
    listens: bool
    key: str  # It differs between servers that were started with different options.
    dbname: str = "postgres"
    owner: str = ""

    @property
    def address(self) -> Address:
        return Address(Path(self.home), self.port, self.listens)

    @property
    def psql_target(self) -> str:
        return self.address.uri(self.dbname)


def kept_servers() -> list[KeptServer]:
    return [
        server for file in sorted(cache_folder("warm").glob("*.json")) if (server := _load(file))
    ]


def kept_server_of(owner: Path) -> KeptServer | None:
    return _load(_record_of(owner))


def start_kept_server(
    recipe: Recipe, dbname: str, archive: Archive, owner: Path, key: str
) -> KeptServer:
    """Start a server from `archive`, in the place of any that `owner` has."""
    record = _record_of(owner)
    with exclusively(record.with_suffix(".lock")), ExitStack() as stack:
        if running := _load(record):
            stop_kept_server(running)
        # Nothing watches its size, so it does not live in memory.
        folder = TempFolder.create(recipe.account, may_use_memory=False)
        stack.callback(folder.release)
        try:
            folder.keep(record)
            cluster = Cluster(folder.path, recipe.account, recipe.launch, detached=True)
            cluster.launch(archive)
            cluster.wait()
            cluster.protect_port()
            home, port, listens = cluster.address
            bindir, version = str(recipe.installation.bindir), recipe.installation.version
            kept = KeptServer(bindir, version, str(home), port, listens, key, dbname, str(owner))
            write_atomically(record, msgspec.json.encode(kept))
        except BaseException:
            _remove(folder)
            raise
    return kept


def stop_kept_server(server: KeptServer) -> None:
    _record_of(Path(server.owner or server.bindir)).unlink(missing_ok=True)
    # Other runs hold the folder for a moment when they look for dead ones.
    if folder := wait_until(lambda: TempFolder.take(Path(server.home)), 1):
        _remove(folder)
        folder.release()


@uninterrupted()
def _remove(folder: TempFolder) -> None:
    stop_server(folder.path)
    folder.remove()


def _record_of(owner: Path) -> Path:
    return cache_folder("warm") / f"{key_of(owner.resolve())}.json"


def _load(record: Path) -> KeptServer | None:
    """Return the recorded server if it is running."""
    with suppress(OSError):
        try:
            server = msgspec.json.decode(record.read_bytes(), type=KeptServer)
        except msgspec.DecodeError:
            record.unlink()  # Its server then counts as a dead run's, and is swept away.
            return None
        if os.lstat(server.home).st_uid == os.geteuid() and is_locked(Path(server.home, LOG)):
            return server
    return None
