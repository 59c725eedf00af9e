"""Sections on where and how a relation's rows are kept, counted and replicated."""

from pgregress.psql.describe import sql
from pgregress.psql.describe.listing import headed
from pgregress.psql.describe.listings.relations import statistics_columns
from pgregress.psql.describe.relation.section import ALWAYS, Relation, Section, line, when_any

_STATISTICS_KINDS = {b"d": b"ndistinct", b"f": b"dependencies", b"m": b"mcv"}


def _statistics(table: Relation, _: bytes) -> list[bytes]:
    before_14 = table.request.server < 14
    rows = table.rows(
        f"""SELECT s.stxnamespace::regnamespace::text, s.stxname, s.stxkind,
            {statistics_columns(table.request)}, s.stxrelid::regclass, NULLIF(s.stxstattarget, -1)
        FROM pg_statistic_ext s WHERE s.stxrelid = {table.oid}
        ORDER BY {"s.oid" if before_14 else "1, 2"}"""
    )
    objects = []
    for schema, name, letters, columns, source, target in rows:
        kinds = [kind for letter, kind in _STATISTICS_KINDS.items() if letter in letters]
        text = b'"%b.%b"' % (schema, name)
        if before_14 or 0 < len(kinds) < len(_STATISTICS_KINDS):
            text += b" (%b)" % b", ".join(kinds)
        text += b" ON %b FROM %b" % (columns, source)
        objects.append(text + (target and b"; STATISTICS " + target))
    return headed(b"Statistics objects:", objects)


def _publications(table: Relation, _: bytes) -> list[bytes]:
    whole = "p.puballtables"
    if table.request.server >= 15:
        whole += f""" OR p.oid IN (SELECT pn.pnpubid FROM pg_publication_namespace pn
            JOIN pg_class c ON c.relnamespace = pn.pnnspid WHERE c.oid = {table.oid})"""
    rows = table.rows(
        f"""SELECT p.pubname, NULLIF({sql.PUBLISHED_PART}, '') FROM pg_publication p
        JOIN pg_publication_rel pr ON pr.prpubid = p.oid WHERE pr.prrelid = {table.oid}
        UNION SELECT p.pubname, NULL FROM pg_publication p
        WHERE ({whole}) AND pg_relation_is_publishable({table.oid})
        ORDER BY 1, 2"""
    )
    return headed(b"Publications:", [b'"%b"%b' % tuple(row) for row in rows])


def _foreign_server(table: Relation, _: bytes) -> list[bytes]:
    footers = []
    for server, options in table.rows(
        f"""SELECT s.srvname, {sql.fdw_options("f.ftoptions")} FROM pg_foreign_table f
        JOIN pg_foreign_server s ON s.oid = f.ftserver WHERE f.ftrelid = {table.oid}"""
    ):
        footers.append(b"Server: " + server)
        if options:
            footers.append(b"FDW options: " + options)
    return footers


def _replica_identity(table: Relation, identity: bytes) -> list[bytes]:
    usual = b"n" if table.schema == b"pg_catalog" else b"d"
    if identity in (usual, b"i"):  # an index is marked in the list of indexes
        return []
    nothing = b"d" if table.request.behaviour.misreads_replica_identity else b"n"
    words = {b"f": b"FULL", nothing: b"NOTHING"}
    return [b"Replica Identity: " + words.get(identity, b"???")]


_OPTIONS = """concat_ws(', ', array_to_string(c.reloptions, ', '), (
    SELECT 'toast.' || array_to_string(t.reloptions, ', toast.') FROM pg_class t
    WHERE t.oid = c.reltoastrelid))"""

STATISTICS = Section(
    "rpfm", when_any("pg_statistic_ext s WHERE s.stxrelid = c.oid"), _statistics, server=10
)
PUBLICATIONS = Section("rp", when_any("pg_publication"), _publications, server=10)
FOREIGN_SERVER = Section("f", ALWAYS, _foreign_server)
REPLICA_IDENTITY = Section("rm", "c.relreplident", _replica_identity, verbose=True)
HAS_OIDS = Section(
    "rp",
    "CASE WHEN c.relhasoids THEN 'yes' END",
    line(b"Has OIDs: %b"),
    verbose=True,
    last_server=11,
)
TABLESPACE = Section("rpmtiI", sql.tablespace("c.reltablespace"), line(b'Tablespace: "%b"'))
ACCESS_METHOD = Section(
    "rpmtI",
    sql.access_method("c.relam"),
    line(b"Access method: %b"),
    verbose=True,
    server=12,
    hidden_by="HIDE_TABLEAM",
)
OPTIONS = Section("rpfmtviI", _OPTIONS, line(b"Options: %b"), verbose=True)
