"""Connection strings. libpq's complaints quote the string, password and all, so none is shown."""

import os
import re
from collections.abc import Mapping

from psycopg import pq
from psycopg.errors import OperationalError

from pgregress.model.errors import harness_error

SECRET_KEYWORDS = frozenset(
    {"password", "sslpassword", "oauth_client_secret", "scram_client_key", "scram_server_key"}
)
_URI = re.compile(r"postgres(?:ql)?://")
_FORMS = "write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, or host=HOST port=PORT user=USER"


def is_dsn(text: str) -> bool:
    """Whether libpq would take `text` for a connection string rather than a database's name."""
    return "=" in text or _URI.match(text) is not None


def read_keywords(dsn: str) -> dict[str, str]:
    """The keywords that `dsn` sets. Raises ValueError with libpq's text, which may quote it."""
    try:
        options = pq.Conninfo.parse(os.fsencode(dsn))
    except OperationalError as error:
        raise ValueError(str(error)) from None
    return {o.keyword.decode(): os.fsdecode(o.val) for o in options if o.val is not None}


def parse_dsn(dsn: str) -> dict[str, str]:
    """The libpq keywords of a user's URI or keyword string. Raises HarnessError."""
    dsn = dsn.strip()
    try:
        keywords = read_keywords(dsn)
    except ValueError as error:
        # Whatever libpq quotes comes from the string.
        reason = re.split(r'[":]', str(error))[0].strip() if is_dsn(dsn) else ""
        reason = reason.removesuffix("missing") or "it is neither a URI nor KEY=VALUE pairs"
        raise harness_error(f"the DSN is not valid: {reason}", _FORMS) from None
    if _URI.match(dsn) and _password_spilled(dsn, keywords):
        raise harness_error(
            "the DSN is not valid: its host, port or database holds a stray character",
            "in a URI's password, write @ as %40, / as %2F and ? as %3F",
        )
    return keywords


def _password_spilled(uri: str, keywords: Mapping[str, str]) -> bool:
    """A bare @ or / in a password moves the rest of it to fields that error messages show."""
    path = uri.partition("://")[2].partition("?")[0].partition("/")[2]
    return (
        "@" in path
        or "@" in keywords.get("host", "")[1:]
        or not re.fullmatch(r"[0-9,]*", keywords.get("port", ""))
    )


def format_dsn(conninfo: Mapping[str, str]) -> str:
    """`conninfo` as a keyword string, secrets included."""
    escaped = {key: val.replace("\\", "\\\\").replace("'", "\\'") for key, val in conninfo.items()}
    return " ".join(f"{key}='{value}'" for key, value in escaped.items())


def without_secrets(conninfo: Mapping[str, str]) -> dict[str, str]:
    return {key: value for key, value in conninfo.items() if key not in SECRET_KEYWORDS}
