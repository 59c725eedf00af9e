"""This module caches clusters with an empty test database, so that a run only unpacks one."""

from pgregress.host.cache import key_of
from pgregress.host.files import exclusively
from pgregress.host.installations import Installation
from pgregress.model.errors import harness_error
from pgregress.model.options import DEFAULT_DBNAME, Options
from pgregress.model.progress import Progress
from pgregress.server.databases import apply_settings, create_database_sql
from pgregress.server.private.archives import (
    Archive,
    archive_path,
    discard_if_damaged,
    open_archive,
    save_archive,
)
from pgregress.server.private.cluster import Address, Cluster, Launch, temporary_cluster
from pgregress.server.private.recipe import Recipe
from pgregress.wire.errors import QueryError


def open_empty_cluster(recipe: Recipe, progress: Progress) -> Archive:
    installation, options = recipe.installation, recipe.options
    database = options.dbname or DEFAULT_DBNAME, options.encoding, options.locale
    key = key_of(installation.fingerprint, *database, *options.initdb_options)
    if archive := open_archive(key):
        return archive
    with (
        progress.waiting(f"Preparing a PostgreSQL {installation.version} cluster"),
        exclusively(archive_path(key_of(installation.bindir)).with_suffix(".lock")),
    ):
        if not (archive := open_archive(key)):
            _build(key, recipe)
            archive = open_archive(key)
    if not archive:
        raise harness_error(
            "the cache's file system does not keep modification times",
            "set PGREGRESS_CACHE to a folder on another one",
            archive_path(key).parent,
        )
    return archive


def _build(key: str, recipe: Recipe) -> None:
    """Build and save a cluster. It has none of the user's settings, so it serves them all."""
    installation = recipe.installation
    with temporary_cluster(recipe.account, Launch(installation.bindir / "postgres")) as cluster:
        _start_bare(cluster, installation, recipe.options.initdb_options)
        with cluster.address.admin() as admin:
            facts = admin.server_version(), admin.platform()
        _create_database(cluster.address, recipe.options, installation.major)
        if not cluster.shut_down():
            raise harness_error("the new cluster did not shut down", file=installation.bindir)
        save_archive(key, cluster.data, facts)


def _start_bare(cluster: Cluster, installation: Installation, options: tuple[str, ...]) -> None:
    """Start a cluster as initdb leaves it. That state is cached too, for other databases."""
    key = key_of(installation.fingerprint, *options)
    discard_if_damaged(key)
    if not (bare := open_archive(key)):
        cluster.initdb(installation, options)
        save_archive(key, cluster.data, ("", ""))
    cluster.launch(bare)
    cluster.wait()


def _create_database(address: Address, options: Options, major: int) -> None:
    name = options.dbname or DEFAULT_DBNAME
    with address.admin("template1") as admin:
        try:
            if name == "postgres":
                admin.query("DROP DATABASE postgres")
            admin.query(create_database_sql(name, options.encoding, options.locale, major))
        except QueryError as error:
            raise harness_error(
                f'cannot create database "{name}": {error.message}',
                "check --dbname, --encoding and --locale (`locale -a` lists this machine's)",
            ) from None
        apply_settings(admin, name)
