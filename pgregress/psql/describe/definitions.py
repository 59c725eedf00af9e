"""This module runs \\sf and \\sv, which print the statement that creates a function or a view."""

import re

from pgregress.psql.describe import sql
from pgregress.psql.describe.context import TRUE, DescribeRequest
from pgregress.psql.errors import CommandError

_BODY_START = re.compile(rb"^(?:AS|BEGIN|RETURN) ", re.MULTILINE)


def function(request: DescribeRequest) -> None:
    name = _name(request, b"function")
    lookup = "regprocedure" if b"(" in name else "regproc"
    query = f"SELECT pg_get_functiondef({request.literal(name)}::{lookup}::oid)"
    [[definition]] = request.rows(query, brief=True)
    body = _BODY_START.search(definition)
    _show(request, definition, body.start() if body else len(definition))


def view(request: DescribeRequest) -> None:
    rows = request.rows(
        f"""SELECT c.relkind, c.oid, n.nspname, c.relname,
            concat({_identifier("n.nspname")}, '.', {_identifier("c.relname")}),
            pg_get_viewdef(c.oid, true), c.reloptions IS NOT NULL
        FROM {sql.with_schema("pg_class c", "c.relnamespace")}
        WHERE c.oid = {request.literal(_name(request, b"view"))}::regclass::oid""",
        brief=True,
    )
    if not rows:
        raise CommandError(b"ERROR:  (not available)")
    [[kind, oid, schema, name, quoted_name, query, has_options]] = rows
    if kind != b"v":
        raise CommandError(b'"%b.%b" is not a view' % (schema, name))
    options = _options(request, oid) if has_options == TRUE else {}
    check = options.pop(b"check_option", None)
    text = b"CREATE OR REPLACE VIEW " + quoted_name
    if options:
        text += b"\n WITH (%b)" % b", ".join(b"%b='%b'" % option for option in options.items())
    text += b" AS\n" + query.removesuffix(b";")
    if check:
        text += b"\n WITH %b CHECK OPTION" % check.upper()
    _show(request, text + b"\n", 0)


def _identifier(name: str) -> str:
    """Return SQL that quotes a name as quote_ident does, but ignores quote_all_identifiers."""
    return f"""CASE WHEN {name} ~ '^[a-z_][a-z0-9_]*$'
        AND {name} NOT IN (SELECT k.word FROM pg_get_keywords() k WHERE k.catcode <> 'U')
        THEN {name}::text ELSE quote_ident({name}) END"""


def _options(request: DescribeRequest, view: bytes) -> dict[bytes, bytes]:
    rows = request.rows(
        f"""SELECT o.option_name, o.option_value
        FROM pg_class c, pg_options_to_table(c.reloptions) o WHERE c.oid = {sql.oid(view)}"""
    )
    return {row[0]: row[1] for row in rows}


def _name(request: DescribeRequest, kind: bytes) -> bytes:
    name = request.patterns[0]
    if request.behaviour.definitions_drop_semicolons:
        name = name.rstrip(b"; \t\n\r\f\v")
    if not name:
        raise CommandError(kind + b" name is required")
    return name


def _show(request: DescribeRequest, text: bytes, body: int) -> None:
    """Print the definition. With the + suffix, number the lines from the offset `body` on."""
    if request.verbose:
        head = (b" " * 8 + line for line in _lines(text[:body]))
        numbered = (b"%-7d %b" % line for line in enumerate(_lines(text[body:]), 1))
        text = b"".join([*head, *numbered])
    request.session.output.write(text)


def _lines(text: bytes) -> list[bytes]:
    return re.findall(rb"[^\n]*\n", text)
