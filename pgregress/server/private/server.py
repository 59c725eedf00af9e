"""A private server gives each lease a whole new cluster, as nothing else is as clean."""

import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from pgregress.host.processes import wait_until
from pgregress.model.errors import HarnessError, Problem
from pgregress.model.progress import Progress
from pgregress.server.base import Database, Folders, Lease, LeaseRequest, Recovery, Server
from pgregress.server.databases import create_extensions, create_roles
from pgregress.server.environment import with_client_encoding
from pgregress.server.private.archives import (
    Archive,
    discard_if_damaged,
    open_archive,
    save_archive,
)
from pgregress.server.private.cluster import LOOPBACK, Cluster, temporary_cluster
from pgregress.server.private.recipe import Recipe
from pgregress.server.private.templates import open_template
from pgregress.server.session_settings import PG_REGRESS_SETTINGS, SessionSettings, wanted_settings
from pgregress.server.staging import Mirror, staged_builddir, staged_libraries

_SELF_RECOVERY_TIMEOUT = 60.0


class PrivateServer(Server):
    """This reuses a cluster's folder once its lease is over. `stack` removes them in the end."""

    def __init__(self, recipe: Recipe, progress: Progress, stack: ExitStack) -> None:
        super().__init__(recipe.options, progress)
        self.recipe = recipe
        self._stack = stack
        self._idle: list[Cluster] = []
        self._has_cluster = False
        self._launched_early: list[tuple[str | None, Cluster, Archive]] = []

    def launch_early(self, snapshot: str | None) -> Cluster:
        """Launch the first lease's cluster, which then starts while the caller does other work."""
        cluster = self._free_cluster()
        self._launched_early.append((snapshot, cluster, self.launch(cluster, snapshot)))
        return cluster

    @contextmanager
    def lease(self, request: LeaseRequest) -> Iterator["PrivateLease"]:
        snapshot, cluster, archive = None, None, None
        if self._launched_early:
            snapshot, cluster, archive = self._launched_early.pop()
        cluster = cluster or self._free_cluster()
        with ExitStack() as stack:
            stack.callback(self._idle.append, cluster)
            if not archive or snapshot != request.snapshot:
                archive = self.launch(cluster, request.snapshot)
            folders, mirror = self._staged_folders(request, cluster, stack)
            archive = self.make_ready(cluster, archive, request.snapshot)
            address, bindir = cluster.address, self.recipe.installation.bindir
            port = f", also on {LOOPBACK}:{address.port}" if address.listens else ""
            database = Database(
                address.conninfo(self.dbname),
                with_client_encoding(address.env(), self.options),
                self.dbname,
                self.recipe.description + port,
                *archive.facts,
                private=True,
                bindir=bindir,
                folders=folders,
                mirror=mirror,
                log=cluster.log,
            )
            yield PrivateLease(database, self, cluster, archive, restored=archive.blob)

    def launch(self, cluster: Cluster, snapshot: str | None) -> Archive:
        """Start a cluster from the snapshot, or else from the template, and do not wait for it."""
        saved = open_archive(self.recipe.snapshot_key(snapshot)) if snapshot else None
        archive = saved or open_template(self.recipe, self.progress)
        cluster.launch(archive)
        return archive

    def make_ready(self, cluster: Cluster, archive: Archive, snapshot: str | None) -> Archive:
        """Wait for a launched cluster and set it up. Return the archive that it did start from."""
        try:
            cluster.wait()
        except HarnessError:
            if not discard_if_damaged(archive.key):
                raise
            return self.make_ready(cluster, self.launch(cluster, snapshot), snapshot)
        cluster.protect_port()
        if archive.blob is None:
            with cluster.address.admin(self.dbname) as inside:
                create_extensions(inside, self.options.extensions)
                create_roles(inside, self.options.roles)
        return archive

    def session_settings(self, database: Database, env: Mapping[str, str]) -> SessionSettings:
        if wanted_settings(env) == PG_REGRESS_SETTINGS:  # No pooler stands in between to lose them.
            return SessionSettings(PG_REGRESS_SETTINGS, dict(PG_REGRESS_SETTINGS))
        return super().session_settings(database, env)

    def _free_cluster(self) -> Cluster:
        if self._idle:
            return self._idle.pop()
        launch = self.recipe.launch
        if self._has_cluster and launch.port:  # The first one has the port that was asked for.
            launch = launch._replace(port=0)
        self._has_cluster = True
        return self._stack.enter_context(temporary_cluster(self.recipe.account, launch))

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


@dataclass
class PrivateLease(Lease):
    server: PrivateServer
    cluster: Cluster
    archive: Archive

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
        if any(each.is_symlink() for each in (data / "pg_tblspc").iterdir()):
            self.server.warn(Problem("cannot cache the prerequisites: a tablespace lies outside"))
            return
        try:
            if self.cluster.shut_down():
                save_archive(key, data, self.archive.facts, blob)
        except OSError as error:
            self.server.warn(Problem(f"cannot cache the prerequisites: {error.strerror}"))
        self.cluster.launch()
        self.cluster.wait()
