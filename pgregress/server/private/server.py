"""A private server gives each lease a cluster of its own, as nothing else is as clean."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from pgregress.host.processes import wait_until
from pgregress.model.errors import HarnessError, Problem, harness_error
from pgregress.model.progress import Progress
from pgregress.server.base import Database, Folders, Lease, LeaseRequest, Recovery, Server, Template
from pgregress.server.databases import create_extensions, create_roles
from pgregress.server.environment import with_client_encoding
from pgregress.server.private.archives import (
    Archive,
    Facts,
    discard_if_damaged,
    open_archive,
    reopen_archive,
    save_archive,
    save_briefly,
)
from pgregress.server.private.cluster import LOOPBACK, Cluster, temporary_cluster
from pgregress.server.private.copies import TEMPLATE, Copier, maintenance_database
from pgregress.server.private.empty_clusters import open_empty_cluster
from pgregress.server.private.kept import KeptServer, start_kept_server
from pgregress.server.private.recipe import Recipe
from pgregress.server.session_settings import PG_REGRESS_SETTINGS, SessionSettings, wanted_settings
from pgregress.server.staging import Mirror, staged_builddir, staged_libraries

_SELF_RECOVERY_TIMEOUT = 60.0


class PrivateServer(Server):
    """This reuses a cluster's folder once its lease is over. `stack` removes them in the end."""

    can_copy = True

    def __init__(self, recipe: Recipe, progress: Progress, stack: ExitStack) -> None:
        super().__init__(recipe.options, progress)
        self.recipe = recipe
        self.warn(*recipe.warnings)
        self._stack = stack
        self._idle: list[_Slot] = []
        self._has_cluster = False
        self._lock = threading.Lock()
        self._launched_early: list[tuple[str | None, _Slot, Archive]] = []

    def launch_early(self, snapshot: str | None) -> Cluster:
        """Launch the first lease's cluster, which then starts while the caller does other work."""
        slot = self.take_slot()
        self._launched_early.append((snapshot, slot, self._launch(slot.cluster, snapshot)))
        return slot.cluster

    @contextmanager
    def lease(self, request: LeaseRequest) -> Iterator["PrivateLease"]:
        snapshot, slot, archive = None, None, None
        if self._launched_early:
            snapshot, slot, archive = self._launched_early.pop()
        slot = slot or self.take_slot()
        cluster = slot.cluster
        with self.giving_back(slot), ExitStack() as stack:
            if not archive or snapshot != request.snapshot:
                archive = self._launch(cluster, request.snapshot)
            folders, mirror = self._staged_folders(request, cluster, stack)
            archive = self._make_ready(cluster, archive, request.snapshot)
            database = self.database_on(cluster, archive.facts, folders, mirror)
            yield PrivateLease(database, self, slot, archive, stack, restored=archive.blob)

    def database_on(
        self, cluster: Cluster, facts: Facts, folders: Folders, mirror: Mirror | None
    ) -> Database:
        address, bindir = cluster.address, self.recipe.launch.program.parent
        port = f", also on {LOOPBACK}:{address.port}" if address.listens else ""
        return Database(
            address.conninfo(self.dbname),
            with_client_encoding(address.env(), self.options),
            self.dbname,
            self.recipe.description + port,
            *facts,
            private=True,
            bindir=bindir,
            folders=folders,
            mirror=mirror,
            log=cluster.log,
        )

    def take_slot(self, template: Template | None = None) -> "_Slot":
        """Return an idle cluster, or else a new one. One that holds `template` is best."""
        with self._lock:
            if self._idle:
                fitting = [each for each in self._idle if template and each.holds is template]
                self._idle.remove(slot := (fitting or self._idle)[-1])
                if not fitting:
                    slot.forget()
                return slot
            launch = self.recipe.launch
            if self._has_cluster and launch.port:  # The first one has the port that was asked for.
                launch = launch._replace(port=0)
            self._has_cluster = True
            slot = _Slot(self._stack.enter_context(temporary_cluster(self.recipe.account, launch)))
            self._stack.callback(slot.forget)
            return slot

    @contextmanager
    def giving_back(self, slot: "_Slot") -> Iterator[None]:
        try:
            yield
        finally:
            with self._lock:
                self._idle.append(slot)

    def set_up(self, cluster: Cluster, archive: Archive) -> None:
        """Do what a cluster needs once it has started from `archive`."""
        cluster.protect_port()
        if archive.blob is None:
            with cluster.address.admin(self.dbname) as inside:
                create_extensions(inside, self.options.extensions)
                create_roles(inside, self.options.roles)

    def _launch(self, cluster: Cluster, snapshot: str | None) -> Archive:
        """Start a cluster from the snapshot, or else an empty one, and do not wait for it."""
        saved = open_archive(self.recipe.snapshot_key(snapshot)) if snapshot else None
        archive = saved or open_empty_cluster(self.recipe, self.progress)
        cluster.launch(archive)
        return archive

    def _make_ready(self, cluster: Cluster, archive: Archive, snapshot: str | None) -> Archive:
        """Wait for a launched cluster and set it up. Return the archive that it did start from."""
        try:
            cluster.wait()
        except HarnessError:
            if not discard_if_damaged(archive.key):
                raise
            return self._make_ready(cluster, self._launch(cluster, snapshot), snapshot)
        self.set_up(cluster, archive)
        return archive

    def session_settings(self, database: Database, env: Mapping[str, str]) -> SessionSettings:
        if wanted_settings(env) == PG_REGRESS_SETTINGS:  # No pooler stands in between to lose them.
            return SessionSettings(PG_REGRESS_SETTINGS, dict(PG_REGRESS_SETTINGS))
        return super().session_settings(database, env)

    def _staged_folders(
        self, request: LeaseRequest, cluster: Cluster, stack: ExitStack
    ) -> tuple[Folders, Mirror | None]:
        """Return the folders for tests, copying those that the server's account cannot use."""
        account, dlpath = self.recipe.account, self.options.dlpath
        folders = self.folders(request, self.recipe.libdir)
        if not (account.borrowed and request.srcdir and request.builddir):
            return folders, None
        mirror = Mirror.of(request.srcdir, account)
        staged = staged_builddir(request.builddir, cluster.address.home, account)
        srcdir = str(mirror.folder) if mirror else folders.srcdir
        libdir = str(staged_libraries(dlpath, account)) if dlpath else folders.libdir
        return Folders(srcdir, str(stack.enter_context(staged)), libdir), mirror


class _Slot(Struct, eq=False):
    """A slot is a cluster, with what is known of its state between leases."""

    cluster: Cluster
    holds: Template | None = None  # It has been launched on that template's data.
    copier: Copier | None = None

    def forget(self) -> None:
        if self.copier:
            self.copier.close()
        self.holds = self.copier = None


@dataclass
class PrivateLease(Lease):
    server: PrivateServer
    slot: _Slot
    archive: Archive
    cleanups: ExitStack

    @property
    def cluster(self) -> Cluster:
        return self.slot.cluster

    def recover(self) -> Recovery:
        time.sleep(0.02)  # A client can notice its backend's death before the postmaster does.
        postmaster, admin = self.cluster.postmaster, self.cluster.address.admin()
        if admin.answers():
            return Recovery(up=True)
        with self.server.progress.waiting("Waiting for the server"):
            wait_until(
                lambda: not postmaster.running or admin.answers(), _SELF_RECOVERY_TIMEOUT, 0.02
            )
            if self.cluster.log.is_over_limit:
                return Recovery(up=False)
            if not admin.answers():
                self.cluster.launch()
                try:
                    self.cluster.wait()
                except HarnessError as error:
                    self.server.warn(*error.problems)
                    return Recovery(up=False)
        return Recovery(up=True)

    def save_snapshot(self, key: str, blob: bytes) -> None:
        data, key = self.cluster.data, self.server.recipe.snapshot_key(key)
        if self._has_outside_tablespace():
            self.server.warn(Problem("cannot cache the prerequisites: a tablespace lies outside"))
            return
        try:
            if self.cluster.shut_down():
                save_archive(key, data, self.archive.facts, blob)
        except OSError as error:
            self.server.warn(Problem(f"cannot cache the prerequisites: {error.strerror}"))
        self.cluster.launch()
        self.cluster.wait()

    def into_template(self, changed: bool) -> Template:
        if changed or self.slot.copier:
            reopen = self._saved_for_now()
            self.cluster.launch()
        else:
            reopen = partial(reopen_archive, self.archive.key)
        self.slot.holds = _PrivateTemplate(self, reopen, self.cleanups.pop_all())
        return self.slot.holds

    def keep(self, owner: Path) -> str:
        return self.keep_running(owner).psql_target

    def keep_running(self, owner: Path, key: str = "") -> KeptServer:
        archive = self._saved_for_now()()
        return start_kept_server(self.server.recipe, self.server.dbname, archive, owner, key)

    def _saved_for_now(self) -> Callable[[], Archive]:
        """Stop the cluster and save it until `cleanups` end. Return a function that opens it."""
        if self._has_outside_tablespace():
            fix = "create it with LOCATION '', under allow_in_place_tablespaces"
            raise harness_error("a cluster with a tablespace outside it cannot be copied", fix)
        if self.slot.copier:
            with self.cluster.address.admin(maintenance_database(self.server.dbname)) as admin:
                admin.query(f"DROP DATABASE IF EXISTS {TEMPLATE}")
        self.slot.forget()
        if not self.cluster.shut_down():
            raise harness_error("the private server did not shut down", "see its log")
        file = self.cluster.address.home / f"{os.urandom(4).hex()}.tar"
        self.cleanups.callback(file.unlink, missing_ok=True)
        return save_briefly(file, self.cluster.data, self.archive.facts)

    def _has_outside_tablespace(self) -> bool:
        return any(each.is_symlink() for each in (self.cluster.data / "pg_tblspc").iterdir())


class _PrivateTemplate(Template):
    """This is a whole cluster in an archive, so that a copy has the same name and roles."""

    def __init__(
        self, original: PrivateLease, reopen: Callable[[], Archive], cleanups: ExitStack
    ) -> None:
        self._original, self._reopen, self._cleanups = original, reopen, cleanups

    @contextmanager
    def lease(self) -> Iterator[Lease]:
        server = self._original.server
        model = self._original.database
        archive = self._original.archive
        slot = server.take_slot(self)
        with server.giving_back(slot), ExitStack() as stack:
            try:
                copier = slot.copier or self._load(slot)
                copier.make_copy()
                database = server.database_on(
                    slot.cluster, archive.facts, model.folders, model.mirror
                )
                if copier.uses_shared_objects:
                    database = replace(database, template_in_the_way=TEMPLATE)
                yield PrivateLease(database, server, slot, archive, stack)
                if slot.copier and not copier.remove_copy():
                    slot.forget()
            except BaseException:
                slot.forget()
                raise

    def close(self) -> None:
        self._cleanups.close()

    def _load(self, slot: _Slot) -> Copier:
        server, cluster = self._original.server, slot.cluster
        if slot.holds is self:
            cluster.wait()
        else:
            cluster.launch(archive := self._reopen())
            cluster.wait()
            server.set_up(cluster, archive)
        major = server.recipe.installation.major
        slot.holds, slot.copier = self, Copier(cluster, server.dbname, major)
        return slot.copier
