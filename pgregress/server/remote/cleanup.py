"""This module removes what a journal says that tests created, and puts settings back."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pgregress.host.processes import wait_until
from pgregress.host.signals import uninterrupted
from pgregress.model.errors import Problem
from pgregress.server.admin import Admin, identifier, literal
from pgregress.server.journal import ClusterObject, JournalFile, cluster_objects
from pgregress.server.remote.cluster_state import ClusterState
from pgregress.wire.errors import QueryError, WireError

_DROP_TIMEOUT = 60.0
_PATIENCE = 10.0  # How long a signal waits for the clean-up. The next run can finish it.
_LATER = "the next run on this server tries again"

Warn = Callable[[Problem], object]


@contextmanager
def journalled(admin: Admin, warn: Warn) -> Iterator[JournalFile]:
    """Clear up after dead runs first, and after this lease when the block ends."""
    # OIDs repeat from cluster to cluster, so an address alone would not tell servers apart.
    cluster = admin.value("SELECT system_identifier FROM pg_catalog.pg_control_system()")
    server = f"{admin.address()} {cluster}"
    for dead in JournalFile.of_dead_runs(server):
        for _, setting in dead.configured():
            warn(Problem(f'a run that was killed changed the setting "{setting}"', "check it"))
        _settle(dead, admin, warn)
    before = ClusterState(admin)
    own = JournalFile.begin(server, cluster_objects(admin))
    try:
        yield own
    finally:
        with uninterrupted(_PATIENCE):
            admin.close()  # It may have been interrupted in the middle of a statement.
            _settle(own, admin, warn, before)


def _settle(
    journal: JournalFile, admin: Admin, warn: Warn, before: ClusterState | None = None
) -> None:
    problems = []
    settled = False
    try:
        for each in journal.created(admin):
            try:
                _drop(admin, each)
            except QueryError as error:
                cause = f'cannot remove {each.noun} "{each.name}": {error.message}'
                problems.append(Problem(cause, _LATER))
        settled = not problems
        if before and settled:
            problems += before.restore(journal.configured())
    except WireError as error:
        problems.append(Problem(f"cannot remove what the tests created: {error}", _LATER))
    finally:
        journal.close(settled)
    for problem in problems:
        warn(problem)


def _drop(admin: Admin, each: ClusterObject) -> None:
    """The first try nearly always works. If not, whatever blocks it is taken out of the way."""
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
    """What the role owns may not be ours, so it is handed over; only its privileges are dropped."""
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
