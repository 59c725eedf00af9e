"""This module reads and writes connection strings, and keeps their passwords out of errors."""

import os
import re
from collections.abc import Iterable, Mapping

from psycopg.errors import OperationalError
from psycopg.pq import ConninfoOption

from pgregress.model.errors import harness_error
from pgregress.wire.libpq import pq

SECRET_KEYWORDS = frozenset(
    {"password", "sslpassword", "oauth_client_secret", "scram_client_key", "scram_server_key"}
)
_ADDRESS = ("host", "hostaddr", "port")
# ODBC and .NET use these separators. libpq would read all the rest, password too, as one value.
_OTHER_SEPARATOR = re.compile(
    r"(?i)[;,&]\s*(?:host|server|port|user\w*|uid|db\w*|database|p\w*d)\s*="
)
_URI = re.compile(r"postgres(?:ql)?://")
_FORMS = "write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, or host=HOST port=PORT user=USER"


def is_dsn(text: str) -> bool:
    """Return whether libpq would take `text` for a connection string and not a database's name."""
    return "=" in text or _URI.match(text) is not None


def read_keywords(dsn: str) -> dict[str, str]:
    """Return the keywords that `dsn` sets, or raise ValueError with a text that may quote it."""
    try:
        options = pq.Conninfo.parse(os.fsencode(dsn))
    except OperationalError as error:
        raise ValueError(str(error)) from None
    return keywords_of(options)


def keywords_of(options: Iterable[ConninfoOption]) -> dict[str, str]:
    return {o.keyword.decode(): os.fsdecode(o.val) for o in options if o.val is not None}


def later_hosts(keywords: Mapping[str, str], host: str, port: str) -> dict[str, str] | None:
    """Return the keywords for the hosts that are listed after this one, or None if it is last."""
    lists = {key: keywords[key].split(",") for key in _ADDRESS if "," in keywords.get(key, "")}
    names = lists.get("host") or lists.get("hostaddr") or []
    ports = lists.get("port") or [port] * len(names)
    tried = (n for n, pair in enumerate(zip(names, ports, strict=False), 1) if pair == (host, port))
    count = next(tried, 1)
    rest = {key: ",".join(values[count:]) for key, values in lists.items()}
    return rest if count < len(names) else None


def parse_dsn(dsn: str) -> dict[str, str]:
    """Return the libpq keywords of a user's URI or keyword string, or raise HarnessError."""
    dsn = dsn.strip()
    try:
        keywords = read_keywords(dsn)
    except ValueError as error:
        # libpq's message may quote the password, so it is cut before its first quotation.
        reason = re.split(r'[":]', str(error))[0].strip() if is_dsn(dsn) else ""
        reason = reason.removesuffix("missing") or "it is neither a URI nor KEY=VALUE pairs"
        raise harness_error(f"the DSN is not valid: {reason}", _FORMS) from None
    unquoted = dsn.partition("?")[0] if _URI.match(dsn) else re.sub(r"'(?:\\.|[^'\\])*'", "", dsn)
    if _OTHER_SEPARATOR.search(unquoted):
        raise harness_error("the DSN is not valid: only spaces may separate its parts", _FORMS)
    if _URI.match(dsn) and _password_spilled(dsn, keywords):
        raise harness_error(
            "the DSN is not valid: its host, port or database holds a stray character",
            "in a URI's password, write @ as %40, / as %2F and ? as %3F",
        )
    return keywords


def _password_spilled(uri: str, keywords: Mapping[str, str]) -> bool:
    """Return whether a bare @ or / has moved part of a password to a field that errors show."""
    authority, _, path = uri.partition("://")[2].partition("?")[0].partition("/")
    is_port = re.fullmatch(r"[0-9,]*", keywords.get("port", ""))
    return "@" in path or authority.count("@") > 1 or not is_port


def format_dsn(conninfo: Mapping[str, str]) -> str:
    """Return `conninfo` as a keyword string, with its secrets."""
    escaped = {key: val.replace("\\", "\\\\").replace("'", "\\'") for key, val in conninfo.items()}
    return " ".join(f"{key}='{value}'" for key, value in escaped.items())
