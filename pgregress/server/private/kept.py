"""A private server that outlives runs: one for each installation, lent to one run at a time."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pgregress.host.cache import cache_folder, key_of, stamp
from pgregress.host.locks import exclusively, is_locked
from pgregress.host.processes import wait_until
from pgregress.host.signals import uninterrupted
from pgregress.model.errors import harness_error
from pgregress.model.options import EndpointSpec
from pgregress.model.progress import Progress
from pgregress.server.admin import Admin
from pgregress.server.base import Database
from pgregress.server.databases import apply_settings
from pgregress.server.private.cluster import Address, Cluster
from pgregress.server.private.postmaster import LOG, stop_server
from pgregress.server.private.recipe import Recipe
from pgregress.server.private.server import PrivateEndpoint
from pgregress.server.private.temp_folders import Scratch
from pgregress.server.private.templates import open_template
from pgregress.server.remote import scratch_database
from pgregress.server.remote.cleanup import journalled
from pgregress.wire.errors import WireError

# There while tests may have changed the cluster, so a run that is killed leaves it behind.
_TAINTED = "tainted"
# Whatever outlives a database and could change the next run's results.
_CLUSTER_STATE = """
SELECT md5(string_agg(entry, ' ' ORDER BY entry)) FROM (
    SELECT r::text FROM pg_authid r
    UNION ALL SELECT m::text FROM pg_auth_members m
    UNION ALL SELECT s::text FROM pg_db_role_setting s
    UNION ALL SELECT t::text FROM pg_tablespace t
    UNION ALL SELECT (oid, datname, datdba, datallowconn, datacl)::text FROM pg_database
    UNION ALL SELECT gid FROM pg_prepared_xacts
    UNION ALL SELECT slot_name FROM pg_replication_slots
    UNION ALL SELECT roname FROM pg_replication_origin
) state(entry)
"""


class WarmServer(NamedTuple):
    """The cache's record of one."""

    bindir: str
    version: str
    home: str
    port: int
    listens: bool
    key: str  # its recipe's

    @property
    def address(self) -> Address:
        return Address(Path(self.home), self.port, self.listens)

    def fits(self, recipe: Recipe) -> bool:
        port = recipe.spec.port
        reachable = port is None or (self.listens and port in (0, self.port))
        tainted = Path(self.home, _TAINTED).exists()
        return reachable and not tainted and self.key == recipe.process_key()


def warm_servers() -> list[WarmServer]:
    return [server for file in sorted(_folder().glob("*.json")) if (server := _load(file))]


def start_warm_server(recipe: Recipe, progress: Progress) -> WarmServer:
    """Leaves a running one alone if it fits the recipe."""
    record = _record_of(recipe.installation.bindir)
    with exclusively(record.with_suffix(".lock")):
        server = _load(record)
        scratch = _take(server) if server else Scratch.create(recipe.account)
        try:
            scratch.keep(record)
            return WarmEndpoint(recipe, scratch.path, server, progress).ready()
        except BaseException:
            with uninterrupted():
                _end(scratch, record)
            raise
        finally:
            scratch.release()


def stop_warm_server(server: WarmServer) -> None:
    scratch = _take(server)
    with uninterrupted():
        _end(scratch, _record_of(Path(server.bindir)))
        scratch.release()


@contextmanager
def borrowed_warm_server(recipe: Recipe, progress: Progress) -> Iterator["WarmEndpoint | None"]:
    """None if the installation has none, or another run has it."""
    record = _record_of(recipe.installation.bindir)
    server = _load(record) if recipe.spec.dbname != "postgres" else None  # that one is the user's
    scratch = Scratch.take(Path(server.home)) if server else None
    try:
        # Read again, now that nobody else can change it.
        server = _load(record) if scratch else None
        yield WarmEndpoint(recipe, Path(server.home), server, progress) if server else None
    finally:
        if scratch:
            scratch.release()


class WarmEndpoint(PrivateEndpoint):
    kind = "warm private"

    def __init__(
        self, recipe: Recipe, home: Path, server: WarmServer | None, progress: Progress
    ) -> None:
        launch = recipe.launch
        if server and server.listens and not launch.port:
            launch = launch._replace(port=server.port)  # the user was told this one
        cluster = Cluster(home, recipe.account, launch, detached=True)
        super().__init__(recipe, cluster, progress)
        self._server = server
        self._taint = home / _TAINTED

    def ready(self) -> WarmServer:
        """Starts it again, from the template, unless it fits."""
        if self._server and self._server.fits(self.recipe):
            return self._server
        installation, cluster = self.recipe.installation, self.cluster
        self._taint.touch()
        self._launch()
        self._wait_for_start(self._launch)
        cluster.protect_port()
        address = cluster.address
        self._server = WarmServer(
            *(str(installation.bindir), installation.version, str(address.home)),
            *(address.port, address.listens, self.recipe.process_key()),
        )
        record = _record_of(installation.bindir)
        record.with_suffix(".new").write_text(json.dumps(self._server._asdict()))
        record.with_suffix(".new").replace(record)
        self._taint.unlink()
        return self._server

    @contextmanager
    def database(
        self, snapshot: str | None = None, scripts: Iterable[bytes] = ()
    ) -> Iterator[Database]:
        self.ready()
        with (
            self.cluster.address.admin() as admin,
            self._watching_for_taint(admin),
            journalled(admin, warn=lambda _: None) as journal,  # what stays behind taints it
        ):
            scratch_database.create(admin, journal, self.dbname, self.spec, by_copying_files=True)
            apply_settings(admin, self.dbname)
            facts = admin.server_version(), admin.platform()
            admin.close()
            self._create_extensions()
            yield replace(self._database(facts), journal=journal)

    def _launch(self) -> None:
        bare = self.recipe._replace(spec=EndpointSpec(dbname="postgres"))
        self._archive = open_template(bare, self.progress)
        self.cluster.launch(self._archive)

    @contextmanager
    def _watching_for_taint(self, admin: Admin) -> Iterator[None]:
        """If the clean-up does not bring the cluster back to what it was, it is started anew."""

        def state() -> object:
            altered = stamp(self.cluster.data / "postgresql.auto.conf")
            return admin.query(_CLUSTER_STATE), altered

        before = state()
        self._taint.touch()
        try:
            yield
        finally:
            with suppress(WireError):
                if state() == before:
                    self._taint.unlink()


def _folder() -> Path:
    return cache_folder("warm")


def _record_of(bindir: Path) -> Path:
    return _folder() / f"{key_of(bindir.resolve())}.json"


def _load(record: Path) -> WarmServer | None:
    """None unless it is running."""
    with suppress(OSError):
        server = _parse(record.read_bytes())
        if not server:
            record.unlink()  # its server then counts as a dead run's, and is swept away
        elif os.lstat(server.home).st_uid == os.geteuid() and is_locked(Path(server.home, LOG)):
            return server
    return None


def _parse(text: bytes) -> WarmServer | None:
    with suppress(ValueError, TypeError):
        server = WarmServer(**json.loads(text))
        if list(map(type, server)) == list(WarmServer.__annotations__.values()):
            return server
    return None


def _take(server: WarmServer) -> Scratch:
    # Other runs hold the folder for a moment when they look for dead ones.
    if scratch := wait_until(lambda: Scratch.take(Path(server.home)), 1):
        return scratch
    raise harness_error(
        f"a run is using the warm PostgreSQL {server.version}", "try again when it has ended"
    )


def _end(scratch: Scratch, record: Path) -> None:
    record.unlink(missing_ok=True)
    stop_server(scratch.path)
    scratch.remove()
