"""Removes what a journal says we created."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pgregress.host.signals import uninterrupted
from pgregress.model.errors import Problem
from pgregress.server.admin import Admin, identifier, literal
from pgregress.server.remote.journal import Journal, JournalFile, Shared, shared_objects
from pgregress.server.remote.statements import Kind
from pgregress.wire.errors import QueryError, WireError

_DROP_TIMEOUT = 60.0
_LATER = "the next run on this server tries again"


@contextmanager
def journalled(admin: Admin, warn: Callable[[Problem], object]) -> Iterator[Journal]:
    """Clears up after dead runs first, and after this one when the block ends."""
    server = _identity(admin)
    for dead in JournalFile.of_dead_runs(server):
        _settle(dead, admin, warn)
    own = JournalFile.begin(server, shared_objects(admin))
    try:
        yield Journal(own.path, admin.conninfo, admin.env)
    finally:
        with uninterrupted():
            admin.close()  # it may have been interrupted in mid-statement
            _settle(own, admin, warn)


def _identity(admin: Admin) -> str:
    """OIDs repeat from cluster to cluster, so an address alone would not do."""
    cluster = admin.value("SELECT system_identifier FROM pg_catalog.pg_control_system()")
    return f"{admin.address()} {cluster}"


def _settle(journal: JournalFile, admin: Admin, warn: Callable[[Problem], object]) -> None:
    problems = []
    settled = False
    try:
        for each in journal.ours(admin):
            try:
                _drop(admin, each)
            except QueryError as error:
                cause = f'cannot remove {each.kind} "{each.name}": {error.message}'
                problems.append(Problem(cause, _LATER))
        settled = not problems
    except WireError as error:
        problems.append(Problem(f"cannot remove what the tests created: {error}", _LATER))
    finally:
        journal.close(settled)
    for problem in problems:
        warn(problem)


def _drop(admin: Admin, each: Shared) -> None:
    """The first try nearly always works. If not, whatever blocks it is taken out of the way."""
    drop = f"DROP {each.kind.upper()} {identifier(each.name)}"
    forced = f"{drop} WITH (FORCE)" if each.kind == Kind.DATABASE else drop
    if admin.attempt(forced, _DROP_TIMEOUT) is not None:
        return
    if each.kind == Kind.DATABASE:
        _unblock_database(admin, each)
        if admin.attempt(forced, _DROP_TIMEOUT) is not None:
            return
    elif each.kind == Kind.ROLE:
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


def _unblock_database(admin: Admin, database: Shared) -> None:
    name = identifier(database.name)
    admin.attempt(f"ALTER DATABASE {name} IS_TEMPLATE false ALLOW_CONNECTIONS true")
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
