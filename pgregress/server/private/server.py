"""A private server as an endpoint."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from pgregress.host.processes import wait_until
from pgregress.model.errors import HarnessError, Problem
from pgregress.model.progress import Progress
from pgregress.server.base import Database, Endpoint, Paths, Recovery
from pgregress.server.databases import create_extensions
from pgregress.server.environment import for_database
from pgregress.server.private import staging
from pgregress.server.private.archives import (
    Archive,
    Facts,
    discard_if_damaged,
    open_archive,
    save_archive,
)
from pgregress.server.private.cluster import LOOPBACK, Cluster, temporary_cluster
from pgregress.server.private.recipe import Recipe
from pgregress.server.private.templates import open_template
from pgregress.server.session_settings import PG_REGRESS_SETTINGS, Session, wanted_settings

_SELF_RECOVERY_TIMEOUT = 60.0


class PrivateEndpoint(Endpoint):
    """What a run's own server and the warm one have in common."""

    kind = "private"
    _archive: Archive  # that the server was last launched from

    def __init__(self, recipe: Recipe, cluster: Cluster, progress: Progress) -> None:
        super().__init__(recipe.spec, progress)
        self.recipe = recipe
        self.cluster = cluster
        self.log = cluster.address.log_from_now()

    @contextmanager
    def paths(
        self, srcdir: Path, builddir: Path, dlpath: Path | None, scripts: Iterable[bytes]
    ) -> Iterator[Paths]:
        account, default = self.recipe.account, self.recipe.libdir or "$libdir"
        if not account.borrowed:
            yield Paths(str(srcdir), str(builddir), str(dlpath or default))
            return
        srcdir = staging.staged_srcdir(srcdir, scripts, account)
        libdir = staging.staged_libraries(dlpath, account) if dlpath else default
        with staging.staged_builddir(builddir, self.cluster.address.home, account) as staged:
            yield Paths(str(srcdir), str(staged), str(libdir))

    def recover(self) -> Recovery:
        time.sleep(0.02)  # a client can notice its backend's death before the postmaster does
        postmaster, admin = self.cluster.postmaster, self.cluster.address.admin()
        if admin.answers():
            return Recovery(up=True)
        with self.progress.waiting("Waiting for the server"):
            wait_until(
                lambda: not postmaster.running or admin.answers(), _SELF_RECOVERY_TIMEOUT, 0.02
            )
            if not admin.answers():
                self.cluster.launch()
                try:
                    self.cluster.wait()
                except HarnessError as error:
                    self.warn(*error.problems)
                    return Recovery(up=False)
        return Recovery(up=True)

    def _check_session(self, database: Database, env: Mapping[str, str]) -> Session:
        if wanted_settings(env) == PG_REGRESS_SETTINGS:
            return Session(env, dict(PG_REGRESS_SETTINGS))  # nothing stands between us
        return super()._check_session(database, env)

    def _wait_for_start(self, launch_again: Callable[[], None]) -> None:
        try:
            self.cluster.wait()
        except HarnessError:
            if not discard_if_damaged(self._archive.key):
                raise
            launch_again()
            self._wait_for_start(launch_again)

    def _create_extensions(self) -> None:
        with self.cluster.address.admin(self.dbname) as inside:
            create_extensions(inside, self.spec.extensions)

    def _database(self, facts: Facts) -> Database:
        address, bindir = self.cluster.address, self.recipe.installation.bindir
        port = f", also on {LOOPBACK}:{address.port}" if address.listens else ""
        return Database(
            address.conninfo(self.dbname),
            for_database(address.env(), self.spec),
            self.dbname,
            f"{self.kind} server from {bindir}{port}",
            *facts,
            private=True,
            bindir=bindir,
        )


class OwnEndpoint(PrivateEndpoint):
    """A server for one run. Each database comes in a new cluster: nothing else is as clean."""

    _unused: tuple[str | None] | None = None  # the snapshot asked of a launch that no test has seen

    @classmethod
    @contextmanager
    def launched(
        cls, recipe: Recipe, progress: Progress, snapshot: str | None
    ) -> Iterator["OwnEndpoint"]:
        with temporary_cluster(recipe.account, recipe.launch) as cluster:
            endpoint = cls(recipe, cluster, progress)
            endpoint._launch(snapshot)
            yield endpoint

    @contextmanager
    def database(
        self, snapshot: str | None = None, scripts: Iterable[bytes] = ()
    ) -> Iterator[Database]:
        if self._unused != (snapshot,):
            self._launch(snapshot)
        self._wait_for_start(lambda: self._launch(snapshot))
        self._unused = None
        self.cluster.protect_port()
        if self._archive.blob is None:
            self._create_extensions()
        yield replace(self._database(self._archive.facts), restored=self._archive.blob)

    def save_snapshot(self, key: str, blob: bytes) -> None:
        data = self.cluster.data
        if any(each.is_symlink() for each in (data / "pg_tblspc").iterdir()):
            return  # a tablespace outside the cluster would be missing from it
        try:
            if self.cluster.shut_down():
                save_archive(self.recipe.snapshot_key(key), data, self._archive.facts, blob)
        except OSError as error:
            self.warn(Problem(f"cannot cache the prerequisites: {error.strerror}"))
        self.cluster.launch()
        self.cluster.wait()

    def _launch(self, snapshot: str | None) -> None:
        saved = open_archive(self.recipe.snapshot_key(snapshot)) if snapshot else None
        self._archive = saved or open_template(self.recipe, self.progress)
        self.cluster.launch(self._archive)
        self._unused = (snapshot,)
