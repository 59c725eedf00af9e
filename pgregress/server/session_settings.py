"""This module checks and restores pg_regress's session settings, which some endpoints lose."""

import os
import re
from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from pgregress.model.errors import harness_error
from pgregress.server.admin import Admin, identifier, literal
from pgregress.wire.errors import ConnectError

STARTUP_VARIABLES = {"PGTZ": "America/Los_Angeles", "PGDATESTYLE": "Postgres, MDY"}
INTERVAL_STYLE_OPTION = "-c intervalstyle=postgres_verbose"

_PARTS_OF_DISCARD = (
    "RESET SESSION AUTHORIZATION", "RESET ROLE", "RESET ALL", "CLOSE ALL", "DEALLOCATE ALL",
    "UNLISTEN *", "DISCARD TEMP",
)  # fmt: skip
_SETTING_OF = {"PGTZ": "TimeZone", "PGDATESTYLE": "DateStyle"}
_OPTION = re.compile(r"(?:^|\s)(?:-c\s*|--)([A-Za-z_][\w.-]*)=((?:\\.|[^\s\\])*)", re.ASCII)


class SessionSettings(Struct, frozen=True):
    wanted: dict[str, str]
    shown: dict[str, str]  # These are the values that SHOW gives.
    # The endpoint refuses these libpq variables at start-up. The values are to be used instead.
    instead: Mapping[str, str | None] = {}
    reset_sql: Sequence[str] = ()  # These make a session new, if the last client's outlives it.
    # These settings had no effect at start-up. Each has the statement that applies it.
    assignments: Mapping[str, bytes] = {}
    not_applied: list[str] = []

    @property
    def setup_sql(self) -> tuple[bytes, ...]:
        """Return what is to be sent after each connect."""
        return *(sql.encode() for sql in self.reset_sql), *self.assignments.values()

    def is_for(self, env: Mapping[str, str]) -> bool:
        return self.wanted == wanted_settings(env)

    def environment(self, env: Mapping[str, str]) -> dict[str, str]:
        """Return `env` without what the endpoint refuses at start-up."""
        return {name: value for name, value in {**env, **self.instead}.items() if value is not None}


def wanted_settings(env: Mapping[str, str]) -> dict[str, str]:
    """Return the settings that libpq asks for under `env`."""
    wanted = {}
    for name, value in _OPTION.findall(env.get("PGOPTIONS", "")):
        name = "IntervalStyle" if name.lower() == "intervalstyle" else name.replace("-", "_")
        wanted[name] = re.sub(r"\\(.)", r"\1", value)
    return wanted | {name: env[var] for var, name in _SETTING_OF.items() if env.get(var)}


PG_REGRESS_SETTINGS = wanted_settings({**STARTUP_VARIABLES, "PGOPTIONS": INTERVAL_STYLE_OPTION})


def session_resets(admin: Admin) -> list[str]:
    """Return what makes a session new, if the endpoint hands one client's session to the next."""
    mark = f"pgregress_{os.urandom(4).hex()}"
    with admin:
        survives = not admin.connect().idle
        # Few engines know custom settings, and a temporary table would leave a trace in PostgreSQL.
        knows_settings = admin.attempt(f"SET pgregress.mark = '{mark}'") is not None
        knows_settings = knows_settings and admin.value("SHOW pgregress.mark") == mark
        has_table = (
            not knows_settings and admin.attempt(f"CREATE TEMP TABLE {mark} (n int)") is not None
        )
        admin.attempt("BEGIN")
    with admin:
        survives |= not admin.connect().idle
        survives |= knows_settings and admin.value("SHOW pgregress.mark") == mark
        admin.attempt("ROLLBACK")
        survives |= has_table and admin.attempt(f"DROP TABLE {mark}") is not None
        if not survives:
            return []

        def accepted(*statements: str) -> list[str]:
            return [sql for sql in statements if admin.attempt(sql) is not None]

        resets = ["ROLLBACK", *(accepted("DISCARD ALL") or accepted(*_PARTS_OF_DISCARD))]
        # An engine that never ran a log-in has no role to go back to.
        user = identifier(os.fsdecode(admin.connect().pg.user))
        return resets + accepted(f"SET SESSION AUTHORIZATION {user}")


def check_session(
    conninfo: Mapping[str, str],
    env: Mapping[str, str],
    known_good: Mapping[str, str],
    not_applied: Sequence[str],
    reset_sql: Sequence[str] = (),
) -> SessionSettings:
    """Ask for the settings of `env` at start-up, and with SET for those that have no effect.

    `known_good` is an environment that the endpoint has accepted before.
    """
    # Options that came with the DSN may be meant for a proxy, and be no settings at all.
    inherent = wanted_settings(known_good).items()
    wanted = dict(pair for pair in wanted_settings(env).items() if pair not in inherent)
    custom = {name for name, value in wanted.items() if PG_REGRESS_SETTINGS.get(name) != value}
    refusal = None
    # Each try asks for less at start-up.
    for dropped in ((), ("PGOPTIONS",), ("PGOPTIONS", *_SETTING_OF)):
        instead = {name: known_good.get(name) for name in dropped}
        offer = SessionSettings(wanted_settings(env), {}, instead, reset_sql, {}, list(not_applied))
        try:
            with Admin(conninfo, offer.environment(env)) as admin:
                for sql in reset_sql:
                    admin.attempt(sql)
                session = _probe(admin, wanted, offer)
        except ConnectError as error:
            refusal = refusal or error
            continue
        if refusal and custom.intersection(session.not_applied):
            break  # The endpoint refused a value of the user's own.
        return session
    raise harness_error(f"cannot open a test's session: {refusal}", "check `env` and --env")


def _probe(admin: Admin, wanted: Mapping[str, str], offer: SessionSettings) -> SessionSettings:
    statements = {}
    for name, value in wanted.items():
        before = after = admin.value(f"SHOW {name}")
        if not _same(before, value):
            statement = _assignment(name, value)
            taken = admin.attempt(statement) is not None
            after = admin.value(f"SHOW {name}")
            # A user's value can be shown in another spelling. pg_regress's are shown as given.
            ignored = after and PG_REGRESS_SETTINGS.get(name) == value and not _same(after, value)
            if ignored or not taken:
                offer.not_applied.append(name)
            elif not after or after != before:
                statements[name] = statement.encode(errors="surrogateescape")
        if after:
            offer.shown[name] = after
    return replace(offer, assignments=statements)


def _assignment(name: str, value: str) -> str:
    if name in PG_REGRESS_SETTINGS:
        return f"SET {name} = {literal(value)}"
    # SET would take a quoted list, such as a search path, for one item.
    return f"SELECT pg_catalog.set_config('{name}', {literal(value)}, false)"


def _same(shown: str | None, wanted: str) -> bool:
    return shown is not None and shown.casefold() == wanted.casefold()
