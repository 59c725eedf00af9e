"""Clusters that already hold the test database, so that a run has only to unpack one."""

from pgregress.model.errors import harness_error
from pgregress.model.options import DEFAULT_DBNAME, EndpointSpec
from pgregress.model.progress import Progress
from pgregress.server.account import Account
from pgregress.server.admin import Admin
from pgregress.server.cache import key_of
from pgregress.server.databases import apply_settings, creation
from pgregress.server.installations import Installation
from pgregress.server.locks import exclusively
from pgregress.server.private.archives import Archive, archive_path, open_archive, save_archive
from pgregress.server.private.cluster import Cluster, Launch
from pgregress.server.private.scratch import Scratch
from pgregress.server.signals import uninterrupted
from pgregress.wire.errors import QueryError


def template_key(installation: Installation, spec: EndpointSpec) -> str:
    name = spec.dbname or DEFAULT_DBNAME
    return key_of(installation.fingerprint, name, spec.encoding, spec.locale)


def open_template(
    installation: Installation, spec: EndpointSpec, account: Account, progress: Progress
) -> Archive:
    key = template_key(installation, spec)
    if archive := open_archive(key):
        return archive
    with (
        progress.waiting(f"Preparing a PostgreSQL {installation.version} cluster"),
        exclusively(archive_path(key_of(installation.bindir)).with_suffix(".lock")),
    ):
        if not (archive := open_archive(key)):
            _build(key, installation, spec, account)
            archive = open_archive(key)
    if not archive:
        raise harness_error(
            "the cache's file system does not keep modification times",
            "set PGREGRESS_CACHE to a folder on another one",
            archive_path(key).parent,
        )
    return archive


def _build(key: str, installation: Installation, spec: EndpointSpec, account: Account) -> None:
    scratch = Scratch(account)
    cluster = Cluster(scratch.path, account, Launch(installation.bindir / "postgres"))
    try:
        _start_bare(cluster, installation)
        with cluster.address.admin() as admin:
            _create_database(admin, spec, installation.major)
            facts = admin.server_version(), admin.platform()
        if not cluster.shut_down():
            raise harness_error(
                f"the new cluster did not shut down:\n  {cluster.address.log().startup_failure()}"
            )
        save_archive(key, cluster.data, *facts, blob=b"")
    finally:
        with uninterrupted():
            cluster.postmaster.close()
            scratch.remove()


def _start_bare(cluster: Cluster, installation: Installation) -> None:
    """initdb's own result is saved too, for the templates of other databases."""
    key = key_of(installation.fingerprint)
    if not (bare := open_archive(key)):
        cluster.initdb(installation)
        save_archive(key, cluster.data, "", "", b"")
    cluster.launch(bare)
    try:
        cluster.wait()
    except Exception:
        archive_path(key).unlink(missing_ok=True)
        raise


def _create_database(admin: Admin, spec: EndpointSpec, major: int) -> None:
    name = spec.dbname or DEFAULT_DBNAME
    try:
        if name == "postgres":
            with admin.into("template1") as other:
                other.query("DROP DATABASE postgres")
                other.query(creation(name, spec.encoding, spec.locale, major))
        else:
            admin.query(creation(name, spec.encoding, spec.locale, major))
    except QueryError as error:
        raise harness_error(
            f'cannot create database "{name}": {error.message}',
            "check --dbname, --encoding and --locale (`locale -a` lists this machine's)",
        ) from None
    apply_settings(admin, name)
