"""This module builds the environment that pg_regress gives a test."""

import os
import re
import sys
from collections.abc import Iterable, Mapping

from pgregress.model.options import Options
from pgregress.server.base import Database
from pgregress.server.session_settings import INTERVAL_STYLE_OPTION, STARTUP_VARIABLES

_LIBPQ = re.compile(
    r"PG(HOST|PORT|DATA|USER|PASS|SERVICE|OPTIONS|APPNAME|SSL|REQUIRE|KRB|GSS|CONNECT_|CHANNEL"
    r"|TARGETSESSION|LOADBALANCE|M(IN|AX)PROTOCOL|GEQO|SYSCONFDIR|LOCALEDIR|OAUTH)"
)
# These would make a result depend on the caller's shell, or are our own and hold passwords.
_PERSONAL = re.compile(
    r"LANG|LANGUAGE|LC_.*|TZ|PG(TZ|DATESTYLE|CLIENTENCODING)|PGREGRESS_(DSN|REFERENCE)"
)


def without_libpq(env: Mapping[str, str]) -> dict[str, str]:
    """Return `env` without the variables that could send a connection elsewhere."""
    return {name: value for name, value in env.items() if not _LIBPQ.match(name)}


def without_locale_vars(env: Mapping[str, str]) -> dict[str, str]:
    kept = {name: value for name, value in env.items() if not _PERSONAL.fullmatch(name)}
    return kept | {"LC_MESSAGES": "C"}


def with_client_encoding(env: Mapping[str, str], options: Options) -> dict[str, str]:
    """Make a chosen database encoding the client's too, as pg_regress does."""
    return {**env, "PGCLIENTENCODING": options.encoding} if options.encoding else dict(env)


def with_session_settings(env: Mapping[str, str]) -> dict[str, str]:
    options = f"{env.get('PGOPTIONS', '')} {INTERVAL_STYLE_OPTION}".strip()
    return {**env, **STARTUP_VARIABLES, "PGOPTIONS": options}


def regress_environment(
    database: Database, overrides: Iterable[tuple[str, str]] = (), with_settings: bool = True
) -> dict[str, str]:
    """Return the environment of a run's tests. PGOPTIONS in `overrides` adds to pg_regress's."""
    env = (with_session_settings(database.env) if with_settings else dict(database.env)) | {
        "PG_ABS_SRCDIR": database.folders.srcdir,
        "PG_ABS_BUILDDIR": database.folders.builddir,
        "PG_LIBDIR": database.folders.libdir,
        "PG_DLSUFFIX": _library_suffix(database),
    }
    env.pop("PGDATABASE", None)
    if database.bindir:  # `\! pg_dump` must be the server's own.
        env["PATH"] = f"{database.bindir}{os.pathsep}{env.get('PATH', os.defpath)}"
    chosen = dict(overrides)
    if "PGOPTIONS" in chosen:
        chosen["PGOPTIONS"] = f"{env.get('PGOPTIONS', '')} {chosen['PGOPTIONS']}".strip()
    return env | chosen


def named_for(env: Mapping[str, str], test: str) -> dict[str, str]:
    return {**env, "PGAPPNAME": f"pg_regress/{test}"}


def _library_suffix(database: Database) -> str:
    platform = database.platform or sys.platform
    if re.search("windows|mingw|win32", platform):
        return ".dll"
    return ".dylib" if "darwin" in platform and (database.major or 0) >= 16 else ".so"
