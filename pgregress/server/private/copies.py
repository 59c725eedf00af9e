"""This module makes copy after copy of a database in one running cluster.

That takes a fifth of the time of a new cluster. A test can also change what lies outside its
database, such as roles, so the cluster is used again only while all of that is as it was.
"""

from pgregress.server.admin import LONG_TIMEOUT, identifier
from pgregress.server.databases import properties_sql
from pgregress.server.private.cluster import Cluster

TEMPLATE = "pgregress_template"

_SHARED_CATALOGS = {  # Each has the first major version that has it.
    "pg_authid": 13,
    "pg_auth_members": 13,
    "pg_database": 13,
    "pg_db_role_setting": 13,
    "pg_parameter_acl": 15,
    "pg_replication_origin": 13,
    "pg_shdescription": 13,
    "pg_shseclabel": 13,
    "pg_subscription": 13,
    "pg_tablespace": 13,
    "pg_replication_slots": 13,
    "pg_prepared_xacts": 13,
}
# A crash ends this session too, and empties the template's unlogged tables.
_OTHER_STATE = "pg_backend_pid(), pg_conf_load_time(), pg_read_file('postgresql.auto.conf')"
_USES_SHARED_OBJECTS = f"""
SELECT FROM pg_database d WHERE datname = '{TEMPLATE}' AND (
    EXISTS (SELECT FROM pg_shdepend WHERE d.oid IN (dbid, objid))
    OR EXISTS (SELECT FROM pg_db_role_setting WHERE setdatabase = d.oid AND setrole <> 0)
    OR EXISTS (SELECT FROM pg_tablespace t WHERE t.oid >= 16384
               AND d.oid IN (SELECT pg_tablespace_databases(t.oid))))"""


class Copier:
    """A Copier renames a cluster's test database, and makes copies of it under the old name."""

    def __init__(self, cluster: Cluster, dbname: str, major: int) -> None:
        self._name = identifier(dbname)
        self._admin = admin = cluster.address.admin(maintenance_database(dbname))
        admin.query(f"ALTER DATABASE {self._name} RENAME TO {TEMPLATE}")
        admin.query(f"ALTER DATABASE {TEMPLATE} ALLOW_CONNECTIONS false")
        self._create = f"CREATE DATABASE {self._name} TEMPLATE {TEMPLATE}"
        if major >= 15:  # Without fsync, this is several times as fast as the default.
            self._create += " STRATEGY file_copy"
        self._properties = properties_sql(admin, TEMPLATE, dbname)
        self.uses_shared_objects = bool(admin.query(_USES_SHARED_OBJECTS))
        catalogs = (name for name, first in _SHARED_CATALOGS.items() if major >= first)
        rows = ", ".join(f"ARRAY(SELECT each FROM {name} each)" for name in catalogs)
        admin.query(f"PREPARE state AS SELECT {_OTHER_STATE}, {rows}")
        self._clean_state = admin.query("EXECUTE state")

    def make_copy(self) -> None:
        self._admin.query(self._create, LONG_TIMEOUT)
        if self._properties:
            self._admin.query(self._properties)

    def remove_copy(self) -> bool:
        """Drop the copy, and return whether the cluster is now just as it was before the first."""
        dropped = self._admin.attempt(f"DROP DATABASE {self._name} (FORCE)", LONG_TIMEOUT)
        return dropped is not None and self._admin.attempt("EXECUTE state") == self._clean_state

    def close(self) -> None:
        self._admin.close()


def maintenance_database(dbname: str) -> str:
    """Return a database from which the test database can be renamed or dropped."""
    return "template1" if dbname == "postgres" else "postgres"
