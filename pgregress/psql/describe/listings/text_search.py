"""This module lists text search objects, for the \\dF commands."""

from collections.abc import Sequence

from pgregress.psql.describe import sql
from pgregress.psql.describe.context import DescribeRequest
from pgregress.psql.describe.listing import SCHEMA, Column, Listing, description
from pgregress.psql.describe.patterns import in_schema


def _listing(plural: str, catalog: str, prefix: str, details: Sequence[Column] = ()) -> Listing:
    """Return the Listing of a catalog, `o`. The four differ only in their columns' prefix."""
    return Listing(
        f"List of text search {plural}",
        sql.with_schema(f"{catalog} o", f"o.{prefix}namespace"),
        [SCHEMA, Column("Name", f"o.{prefix}name"), *details, description("o.oid", catalog)],
        [in_schema(f"o.{prefix}name", visible=f"{catalog}_is_visible(o.oid)")],
    )


_TEMPLATE = f"""(SELECT concat({sql.schema_name("t.tmplnamespace")}, '.', t.tmplname)
    FROM pg_ts_template t WHERE t.oid = o.dicttemplate)"""

DICTIONARIES = _listing(
    "dictionaries",
    "pg_ts_dict",
    "dict",
    [Column("Template", _TEMPLATE, "+"), Column("Init options", "o.dictinitoption", "+")],
)
TEMPLATES = _listing(
    "templates",
    "pg_ts_template",
    "tmpl",
    [Column("Init", "o.tmplinit", "+"), Column("Lexize", "o.tmpllexize", "+")],
)
CONFIGURATIONS = _listing("configurations", "pg_ts_config", "cfg")
PARSERS = _listing("parsers", "pg_ts_parser", "prs")

_PARSER_NAME = f"""(SELECT concat({sql.schema_name("p.prsnamespace")}, '.', p.prsname)
    FROM pg_ts_parser p WHERE p.oid = o.cfgparser)"""
_PARSER_METHODS = {
    "Start parse": "prsstart",
    "Get next token": "prstoken",
    "End parse": "prsend",
    "Get headline": "prsheadline",
    "Get token types": "prslextype",
}


def config_details(request: DescribeRequest) -> None:
    select = f"n.nspname, o.cfgname, o.oid, o.cfgparser, {_PARSER_NAME}"
    found = request.objects(CONFIGURATIONS.query(request, select), "text search configuration")
    for schema, name, oid, parser, parser_name in found:
        mapped = f"pg_ts_config_map m WHERE m.mapcfg = {sql.oid(oid)} AND m.maptokentype = t.tokid"
        dictionaries = f"ARRAY(SELECT m.mapdict::regdictionary FROM {mapped} ORDER BY m.mapseqno)"
        tokens = f"""SELECT t.alias, btrim({dictionaries}::text, '{{}}')
            FROM ts_token_type({sql.oid(parser)}::oid) t
            WHERE EXISTS (SELECT 1 FROM {mapped}) ORDER BY 1"""
        title = b'Text search configuration "%b.%b"\nParser: "%b"' % (schema, name, parser_name)
        request.show(request.table(tokens, title, ["Token", "Dictionaries"], counted=False))


def parser_details(request: DescribeRequest) -> None:
    query = PARSERS.query(request, "o.oid, n.nspname, o.prsname")
    for oid, schema, name in request.objects(query, "text search parser"):
        steps = ", ".join(f"('{step}', p.{function})" for step, function in _PARSER_METHODS.items())
        methods = f"""SELECT m.column1, m.column2, obj_description(m.column2, 'pg_proc')
            FROM pg_ts_parser p, LATERAL (VALUES {steps}) m WHERE p.oid = {sql.oid(oid)}"""
        title = b'Text search parser "%b.%b"' % (schema, name)
        headers = ["Method", "Function", "Description"]
        request.show(request.table(methods, title, headers, counted=False))
        types = f"""SELECT t.alias, t.description
            FROM ts_token_type({sql.oid(oid)}::oid) t ORDER BY 1"""
        title = b'Token types for parser "%b.%b"' % (schema, name)
        request.show(request.table(types, title, ["Token name", "Description"]), footer="on")
