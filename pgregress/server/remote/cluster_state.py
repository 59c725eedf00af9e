"""This module notices what a run changed in the cluster around its database."""

import csv
from collections.abc import Collection, Iterator

from pgregress.model.errors import Problem
from pgregress.server.admin import Admin, identifier, literal

# Each row has a scope, a role, a database, a setting and its value.
_SETTINGS = (
    """SELECT 'system', NULL, NULL, lower(name), setting FROM pg_catalog.pg_file_settings
    WHERE sourcefile LIKE '%postgresql.auto.conf' ORDER BY seqno""",
    """SELECT 'role', rolname, datname, lower(split_part(s, '=', 1)), substr(s, strpos(s, '=') + 1)
    FROM pg_catalog.pg_db_role_setting CROSS JOIN unnest(setconfig) s
    LEFT JOIN pg_catalog.pg_roles r ON r.oid = setrole
    LEFT JOIN pg_catalog.pg_database d ON d.oid = setdatabase""",
)
# Each row names something that outlives a database, and gives its state.
_OTHERS = (
    """SELECT 'role ' || rolname, r::text FROM (SELECT rolname, rolsuper, rolinherit, rolcreaterole,
        rolcreatedb, rolcanlogin, rolreplication, rolconnlimit, rolbypassrls,
        ARRAY(SELECT roleid FROM pg_catalog.pg_auth_members WHERE member = r.oid ORDER BY 1)
        FROM pg_catalog.pg_roles r) r
    UNION ALL SELECT 'tablespace ' || spcname, t::text FROM pg_catalog.pg_tablespace t
    UNION ALL SELECT 'replication slot ' || slot_name, '' FROM pg_catalog.pg_replication_slots""",
    "SELECT 'privileges on ' || parname, paracl::text FROM pg_catalog.pg_parameter_acl",
)
# The server quotes each item of these lists.
_LISTS = ("search_path", "temp_tablespaces", "_preload_libraries", "unix_socket_directories")

Key = tuple[str | None, ...]


class ClusterState:
    """A ClusterState is the settings, roles and slots of a cluster, as far as it will tell them."""

    def __init__(self, admin: Admin) -> None:
        self._admin = admin
        self._settings = self._read(_SETTINGS, 5)
        self._others = self._read(_OTHERS, 2)

    def restore(self, configured: Collection[tuple[str, str]]) -> Iterator[Problem]:
        """Put back the settings that tests were seen to change. Yield a warning for all else."""
        now, left = ClusterState(self._admin), []
        databases = {
            row[0]
            for row in self._admin.attempt("SELECT datname FROM pg_catalog.pg_database") or ()
        }
        for key in _changed(self._settings, now._settings):
            scope, role, database, setting = key
            nouns = ["system"] if scope == "system" else ["role", "database"]
            names = [setting] if key in now._settings else [setting, "all"]
            if database not in (None, *databases) or (
                role and (f"role {role}",) not in now._others
            ):
                continue  # It went with its database or role, which was somebody else's.
            ours = any((noun, name) in configured for noun in nouns for name in names)
            if not (ours and self._put_back(key)) and configured:
                left.append(f"the setting {setting}")
        left += (str(name) for (name,) in _changed(self._others, now._others))
        if left:
            yield Problem(
                f"these changed on the server during the run, and stay so: {', '.join(left)}",
                "pgregress undoes only what it saw a test do; have the test undo the rest",
            )

    def _put_back(self, key: Key) -> bool:
        scope, role, database, setting = key
        target = "SYSTEM" if scope == "system" else f"ROLE {identifier(role) if role else 'ALL'}"
        target += f" IN DATABASE {identifier(database)}" if database else ""
        name = ".".join(map(identifier, str(setting).split(".")))
        if (value := self._settings.get(key)) is None:
            change = f"RESET {name}"
        else:
            is_list = value and str(setting).endswith(_LISTS)
            items = next(csv.reader([value], skipinitialspace=True)) if is_list else [value]
            change = f"SET {name} = {', '.join(map(literal, items))}"
        done = self._admin.attempt(f"ALTER {target} {change}") is not None
        if scope == "system":
            self._admin.attempt("SELECT pg_catalog.pg_reload_conf()")
        return done

    def _read(self, queries: tuple[str, ...], width: int) -> dict[Key, str | None]:
        rows = (row for sql in queries for row in self._admin.attempt(sql) or ())
        return {row[:-1]: row[-1] for row in rows if len(row) == width}


def _changed(before: dict[Key, str | None], after: dict[Key, str | None]) -> list[Key]:
    return sorted({key for key, _ in before.items() ^ after.items()}, key=str)
