"""This module turns psql's name patterns into conditions for catalog queries."""

import re
from typing import NamedTuple

from pgregress.psql.describe.context import DescribeRequest
from pgregress.psql.errors import CommandError
from pgregress.script.source import masked

_REGEX_SIGNS = b"|*+?()[]{}.^$\\"
_UNQUOTED = {b"*": b".*", b"?": b".", b"$": b"\\$"}
# A pattern like this is one whole name, short enough that the server does not truncate it.
_PLAIN_NAME = re.compile(rb"\w{1,63}")

# SQL accepts these spellings, but neither pg_type.typname nor format_type has them.
_TYPE_ALIASES = {b"decimal": b"numeric", b"float": b"double precision", b"int": b"integer"}
_ELEMENT_ALIASES = _TYPE_ALIASES | {
    b"bool": b"boolean",
    b"float4": b"real",
    b"float8": b"double precision",
    b"int2": b"smallint",
    b"int4": b"integer",
    b"int8": b"bigint",
    b"time": b"time without time zone",
    b"timestamp": b"timestamp without time zone",
    b"timestamptz": b"timestamp with time zone",
    b"timetz": b"time with time zone",
    b"varbit": b"bit varying",
    b"varchar": b"character varying",
}


class Match(NamedTuple):
    """A Match says what a pattern argument is compared with. All its strings are SQL."""

    names: tuple[str, ...]  # any of them may match
    schema: str = ""
    visible: str = ""  # must be true unless the pattern names a schema
    dots: int | None = 0  # how many dots the pattern may have; None allows any number
    within: str = "{}"  # the SQL around the condition
    operators: bool = False  # regex characters other than * and ? are taken literally
    type_aliases: bool = False


def in_schema(*names: str, visible: str = "") -> Match:
    """Return the Match for objects whose pg_namespace row has the alias `n`."""
    return Match(names, "n.nspname", visible, dots=2)


def of_type(subject: str, *, aliases: bool = False) -> Match:
    """Return the Match for a type. The condition `subject` says which types, `t.oid`, to try."""
    return Match(
        ("t.typname", "format_type(t.oid, NULL)"),
        "tn.nspname",
        "pg_type_is_visible(t.oid)",
        dots=2,
        within="EXISTS (SELECT 1 FROM pg_type t JOIN pg_namespace tn ON tn.oid = t.typnamespace"
        f" WHERE {subject} AND {{}})",
        type_aliases=aliases,
    )


def condition(request: DescribeRequest, match: Match, pattern: bytes | None) -> str:
    """Return SQL that selects what `pattern` names or, without a pattern, every visible object."""
    if pattern is None:
        return match.within.format(match.visible) if match.visible else "true"
    if match.type_aliases:
        pattern = _usual_type_name(pattern)
    parts = _split(pattern, request.session.settings.encoding, match.operators)
    _check_qualifiers(request, match, pattern, parts)
    if not match.schema:
        tests = [_test(request, match.names, b".".join(part.regex for part in parts))]
    elif len(parts) == 1:
        tests = [_test(request, match.names, parts[0].regex), match.visible]
    else:
        schema = _test(request, (match.schema,), parts[-2].regex)
        tests = [_test(request, match.names, parts[-1].regex), schema]
    return match.within.format(" AND ".join(filter(None, tests)) or "true")


class _Part(NamedTuple):
    """A _Part is the text of a pattern between two unquoted dots."""

    regex: bytes
    name: bytes  # with no character taken as a wildcard


def _split(pattern: bytes, encoding: str, operators: bool) -> list[_Part]:
    parts = []
    regex = name = b""
    quoted = False
    signs = masked(pattern, encoding)
    for position, byte in enumerate(pattern):
        text, sign = bytes([byte]), signs[position : position + 1]
        if sign == b'"':
            quoted = not quoted
            if not (quoted and signs.endswith(b'"', 0, position)):  # a doubled quote is one quote
                continue
        elif not quoted and sign == b".":
            parts.append(_Part(regex, name))
            regex = name = b""
            continue
        elif not quoted and sign.isupper():
            text = text.lower()
        name += text
        if not quoted and sign in _UNQUOTED:
            regex += _UNQUOTED[sign]
        elif sign in _REGEX_SIGNS and (quoted or operators or signs.startswith(b"[]", position)):
            regex += b"\\" + text
        else:
            regex += text
    return [*parts, _Part(regex, name)]


def _check_qualifiers(
    request: DescribeRequest, match: Match, pattern: bytes, parts: list[_Part]
) -> None:
    dots = len(parts) - 1
    if match.dots is None or not dots:
        return
    if dots > match.dots:
        raise CommandError(b"improper qualified name (too many dotted names): " + pattern)
    # For objects outside schemas, psql refuses even the current database's name.
    if dots == match.dots and not (
        match.schema and parts[0].name == request.session.connection.pg.db
    ):
        raise CommandError(b"cross-database references are not implemented: " + pattern)


def _test(request: DescribeRequest, columns: tuple[str, ...], regex: bytes) -> str:
    if regex == b".*":
        return ""
    if _PLAIN_NAME.fullmatch(regex):
        comparison = f"= {request.literal(regex)}"
    else:
        comparison = f"~ {request.literal(b'^(%b)$' % regex)}"
        if request.server >= 12:  # names are in the C collation, which knows only ASCII's letters
            comparison += " COLLATE pg_catalog.default"
    return "(" + " OR ".join(f"{column} {comparison}" for column in columns) + ")"


def _usual_type_name(pattern: bytes) -> bytes:
    name = pattern.lower()
    if name.endswith(b"[]") and name[:-2] in _ELEMENT_ALIASES:
        return _ELEMENT_ALIASES[name[:-2]] + b"[]"
    return _TYPE_ALIASES.get(name, pattern)
