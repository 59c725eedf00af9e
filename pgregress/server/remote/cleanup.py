"""This module removes what a journal says that tests created, and puts settings back."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

from pgregress.host.processes import wait_until
from pgregress.host.signals import uninterrupted
from pgregress.model.errors import Problem
from pgregress.server.admin import Admin, identifier, literal
from pgregress.server.databases import set_clause
from pgregress.server.journal import ClusterObject, JournalFile, cluster_objects
from pgregress.wire.errors import QueryError, WireError

_DROP_TIMEOUT = 60.0
_SIGNAL_DELAY = 10.0  # A signal waits this long for the clean-up. The next run can finish it.
_LATER = "the next run on this server tries again"

Warn = Callable[[Problem], object]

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
        change = set_clause(str(setting), self._settings.get(key))
        done = self._admin.attempt(f"ALTER {target} {change}") is not None
        if scope == "system":
            self._admin.attempt("SELECT pg_catalog.pg_reload_conf()")
        return done

    def _read(self, queries: tuple[str, ...], width: int) -> dict[Key, str | None]:
        rows = (row for sql in queries for row in self._admin.attempt(sql) or ())
        return {row[:-1]: row[-1] for row in rows if len(row) == width}


def _changed(before: dict[Key, str | None], after: dict[Key, str | None]) -> list[Key]:
    return sorted({key for key, _ in before.items() ^ after.items()}, key=str)


@contextmanager
def journalled(admin: Admin, warn: Warn) -> Iterator[JournalFile]:
    """Yield a new journal. Clean up after dead runs first, and after this lease at the end."""
    # OIDs repeat from cluster to cluster, so an address alone would not tell servers apart.
    cluster = admin.value("SELECT system_identifier FROM pg_catalog.pg_control_system()")
    server = f"{admin.address()} {cluster}"
    for dead in JournalFile.of_dead_runs(server):
        for _, setting in dead.configured():
            warn(Problem(f'a run that was killed changed the setting "{setting}"', "check it"))
        _clean_up(dead, admin, warn)
    before = ClusterState(admin)
    own = JournalFile.begin(server, cluster_objects(admin))
    try:
        yield own
    finally:
        with uninterrupted(_SIGNAL_DELAY):
            admin.close()  # It may have been interrupted in the middle of a statement.
            _clean_up(own, admin, warn, before)


@contextmanager
def journalled_within(parent: JournalFile, admin: Admin, warn: Warn) -> Iterator[JournalFile]:
    """Yield a journal for one of many copies. Its parent puts the settings back, in the end."""
    own = JournalFile.begin(parent.server, cluster_objects(admin))
    try:
        yield own
    finally:
        with uninterrupted(_SIGNAL_DELAY):
            parent.add_configured(own.configured())
            admin.close()
            _clean_up(own, admin, warn)


def _clean_up(
    journal: JournalFile, admin: Admin, warn: Warn, before: ClusterState | None = None
) -> None:
    problems = []
    cleaned_up = False
    try:
        for each in () if journal.is_kept else journal.created(admin):
            try:
                _drop(admin, each)
            except QueryError as error:
                cause = f'cannot remove {each.noun} "{each.name}": {error.message}'
                problems.append(Problem(cause, _LATER))
        cleaned_up = not problems
        if before and cleaned_up:
            left = list(before.restore(journal.configured()))
            problems += () if journal.is_kept else left
    except WireError as error:
        problems.append(Problem(f"cannot remove what the tests created: {error}", _LATER))
    finally:
        journal.close(cleaned_up and not journal.is_kept)
    for problem in problems:
        warn(problem)


def _drop(admin: Admin, each: ClusterObject) -> None:
    """Drop an object. If the first try fails, remove whatever blocks it and try again."""
    drop = f"DROP {each.noun.upper()} {identifier(each.name)}"
    forced = f"{drop} WITH (FORCE)" if each.noun == "database" else drop
    if admin.attempt(forced, _DROP_TIMEOUT) is not None:
        return
    if each.noun == "database":
        _unblock_database(admin, each)
        if admin.attempt(forced, _DROP_TIMEOUT) is not None:
            return
    elif each.noun == "role":
        _unblock_role(admin, identifier(each.name))
    admin.query(drop, _DROP_TIMEOUT)


def _unblock_role(admin: Admin, name: str) -> None:
    """Take over what the role owns, as that may not be ours, and drop its privileges."""
    hand_over = f"REASSIGN OWNED BY {name} TO CURRENT_USER; DROP OWNED BY {name}"
    if admin.attempt(hand_over) is None:
        # Creating a role gives the right to join it, but not its privileges.
        admin.attempt(f"GRANT {name} TO CURRENT_USER; {hand_over}")
    elsewhere = admin.attempt(
        "SELECT DISTINCT datname FROM pg_catalog.pg_shdepend"
        " JOIN pg_catalog.pg_database d ON d.oid = dbid"
        f" WHERE refobjid = {literal(name)}::pg_catalog.regrole AND datallowconn"
    )
    for (database,) in elsewhere or ():
        with admin.into(database or "") as inside:
            inside.attempt(hand_over)


def _unblock_database(admin: Admin, database: ClusterObject) -> None:
    name = identifier(database.name)
    admin.attempt(f"ALTER DATABASE {name} IS_TEMPLATE false ALLOW_CONNECTIONS true")
    slots = f"FROM pg_catalog.pg_replication_slots WHERE database = {literal(database.name)}"
    # A subscriber elsewhere connects again and again, so the slot goes as soon as it is free.
    free_slots = f"""SELECT CASE WHEN active THEN pg_catalog.pg_terminate_backend(active_pid)::text
        ELSE pg_catalog.pg_drop_replication_slot(slot_name)::text END {slots}"""
    wait_until(lambda: not admin.attempt(f"SELECT 1 {slots}") or admin.attempt(free_slots) == [], 5)
    prepared = admin.attempt(
        f"SELECT gid FROM pg_catalog.pg_prepared_xacts WHERE database = {literal(database.name)}"
    )
    subscribed = f"SELECT subname FROM pg_catalog.pg_subscription WHERE subdbid = {database.oid}"
    if not (prepared or admin.attempt(subscribed)):
        return
    with admin.into(database.name) as inside:
        inside.attempt("SET default_transaction_read_only = off")
        for (gid,) in prepared or ():
            inside.attempt(f"ROLLBACK PREPARED {literal(gid or '')}")
        for (subname,) in inside.attempt(subscribed) or ():
            subscription = f"SUBSCRIPTION {identifier(subname or '')}"
            # With no slot, dropping it does not call on the publisher, which may not exist.
            inside.attempt(f"ALTER {subscription} DISABLE")
            inside.attempt(f"ALTER {subscription} SET (slot_name = NONE)")
            inside.attempt(f"DROP {subscription}")
