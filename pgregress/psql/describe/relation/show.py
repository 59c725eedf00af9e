"""Finds the relations that a pattern names, and prints each with its sections."""

from pgregress.psql.describe import sql
from pgregress.psql.describe.context import TRUE, DescribeRequest
from pgregress.psql.describe.listing import Listing
from pgregress.psql.describe.listings.relations import BY_NAME, RELATIONS
from pgregress.psql.describe.relation import behaviour, constraints, family, storage
from pgregress.psql.describe.relation.columns import column_table, sequence_table
from pgregress.psql.describe.relation.section import Relation

_KINDS = {
    "r": b"table",
    "p": b"partitioned table",
    "f": b"foreign table",
    "t": b"TOAST table",
    "v": b"view",
    "m": b"materialized view",
    "i": b"index",
    "I": b"partitioned index",
    "S": b"sequence",
    "c": b"composite type",
}

# In the order in which they are printed.
_SECTIONS = (
    family.SEQUENCE_OWNER,
    family.PARTITION_OF,
    family.PARTITION_KEY,
    family.TOAST_OWNER,
    constraints.INDEX_SUMMARY,
    constraints.INDEXES,
    constraints.CHECKS,
    constraints.FOREIGN_KEYS,
    constraints.REFERENCED_BY,
    behaviour.POLICIES,
    storage.STATISTICS,
    behaviour.TABLE_RULES,
    storage.PUBLICATIONS,
    constraints.NOT_NULLS,
    behaviour.VIEW_DEFINITION,
    behaviour.VIEW_RULES,
    behaviour.TRIGGERS,
    storage.FOREIGN_SERVER,
    family.PARENTS,
    family.CHILDREN,
    family.TYPED_TABLE,
    storage.REPLICA_IDENTITY,
    storage.HAS_OIDS,
    storage.TABLESPACE,
    storage.ACCESS_METHOD,
    storage.OPTIONS,
)


def describe_relations(request: DescribeRequest) -> None:
    sections = [section for section in _SECTIONS if section.is_shown(request)]
    select = ["n.nspname, c.relname, c.oid, c.relkind, c.relpersistence = 'u'"]
    select += [section.fact for section in sections]
    query = Listing("", RELATIONS, (), BY_NAME).query(request, ", ".join(select))
    for schema, name, oid, kind, unlogged, *facts in request.objects(query, "relation"):
        relation = Relation(request, sql.oid(oid), schema, name, kind.decode())
        is_sequence = relation.kind == "S"
        table = sequence_table(relation) if is_sequence else column_table(relation)
        table.title = _title(relation, unlogged == TRUE)
        table.footers = [
            footer
            for section, fact in zip(sections, facts, strict=True)
            if fact and relation.kind in section.kinds
            for footer in section.footers(relation, fact)
        ]
        if is_sequence:
            request.show(table)
        else:
            request.show(table, expanded="off", null="")


def _title(relation: Relation, unlogged: bool) -> bytes:
    kind = _KINDS.get(relation.kind, b"?%b?" % relation.kind.encode())
    if unlogged and relation.kind != "t":
        kind = b"unlogged " + kind
    return b'%b%b "%b.%b"' % (kind[:1].upper(), kind[1:], relation.schema, relation.name)
