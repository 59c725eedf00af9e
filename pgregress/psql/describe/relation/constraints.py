"""Sections on indexes and constraints."""

from pgregress.psql.describe import sql
from pgregress.psql.describe.context import TRUE
from pgregress.psql.describe.listing import headed
from pgregress.psql.describe.relation.section import ALWAYS, Relation, Section, when, when_any

# Each index `i` with its row of pg_class, `c`, and the constraint that it enforces, `k`.
_INDEXES = """pg_index i JOIN pg_class c ON c.oid = i.indexrelid
    LEFT JOIN pg_constraint k
        ON k.conrelid = i.indrelid AND k.conindid = i.indexrelid AND k.contype IN ('p', 'u', 'x')"""


def _index_summary(index: Relation, _: bytes) -> list[bytes]:
    rows = index.rows(
        f"""SELECT concat_ws(', ',
            CASE WHEN i.indisprimary THEN 'primary key'
                 WHEN i.indisunique AND i.indnullsnotdistinct THEN 'unique nulls not distinct'
                 WHEN i.indisunique THEN 'unique' END,
            {sql.access_method("c.relam")},
            concat('for table "', {sql.schema_name("t.relnamespace")}, '.', t.relname, '"'),
            'predicate (' || pg_get_expr(i.indpred, i.indrelid, true) || ')',
            CASE WHEN i.indisclustered THEN 'clustered' END,
            CASE WHEN NOT i.indisvalid THEN 'invalid' END,
            CASE WHEN k.condeferrable THEN 'deferrable' END,
            CASE WHEN k.condeferred THEN 'initially deferred' END,
            CASE WHEN i.indisreplident THEN 'replica identity' END)
        FROM {_INDEXES} JOIN pg_class t ON t.oid = i.indrelid WHERE i.indexrelid = {index.oid}"""
    )
    return [summary for (summary,) in rows]


def _indexes(table: Relation, _: bytes) -> list[bytes]:
    rows = table.rows(
        f"""SELECT c.relname,
            CASE WHEN k.contype = 'x' OR k.conperiod THEN pg_get_constraintdef(k.oid, true) END,
            CASE WHEN i.indisprimary THEN 'PRIMARY KEY, '
                 WHEN k.contype = 'u' THEN 'UNIQUE CONSTRAINT, '
                 WHEN i.indisunique THEN 'UNIQUE, ' END,
            pg_get_indexdef(i.indexrelid, 0, true),
            concat(CASE WHEN k.condeferrable THEN ' DEFERRABLE' END,
                   CASE WHEN k.condeferred THEN ' INITIALLY DEFERRED' END),
            concat(CASE WHEN i.indisclustered THEN ' CLUSTER' END,
                   CASE WHEN NOT i.indisvalid THEN ' INVALID' END,
                   CASE WHEN i.indisreplident THEN ' REPLICA IDENTITY' END,
                   ', tablespace "' || {sql.tablespace("c.reltablespace")}::text || '"')
        FROM {_INDEXES} WHERE i.indrelid = {table.oid} ORDER BY i.indisprimary DESC, 1"""
    )
    return headed(b"Indexes:", [_index(*row) for row in rows])


def _index(
    name: bytes, constraint: bytes, role: bytes, statement: bytes, timing: bytes, state: bytes
) -> bytes:
    definition = constraint or role + statement.split(b" USING ", 1)[-1] + timing
    return b'"%b" %b%b' % (name, definition, state)


def _checks(table: Relation, _: bytes) -> list[bytes]:
    rows = table.rows(
        f"""SELECT k.conname, pg_get_constraintdef(k.oid, true) FROM pg_constraint k
        WHERE k.conrelid = {table.oid} AND k.contype = 'c' ORDER BY 1"""
    )
    return headed(b"Check constraints:", [b'"%b" %b' % tuple(row) for row in rows])


def _foreign_keys_of(
    table: Relation, reach: bytes, side: str, order: str
) -> list[tuple[bytes, bytes, bytes]]:
    """The keys that have the table, or one that it is a partition of, on that side.

    Gives for each whether it is the table's own, the referring table and the definition.
    """
    test = f"k.{side} = {table.oid}"
    if table.request.server >= 12:
        if reach == b"ancestors":
            test = f"k.{side} IN (SELECT pg_partition_ancestors({table.oid}))"
        test += " AND k.conparentid = 0"
    rows = table.rows(
        f"""SELECT k.conrelid = {table.oid}, k.conrelid::regclass, k.conname,
            pg_get_constraintdef(k.oid, true)
        FROM pg_constraint k WHERE k.contype = 'f' AND {test} ORDER BY {order}"""
    )
    return [(own, referrer, b'"%b" %b' % (name, key)) for own, referrer, name, key in rows]


def _foreign_keys(table: Relation, reach: bytes) -> list[bytes]:
    keys = [
        key if own == TRUE else _on_table(referrer, key)
        for own, referrer, key in _foreign_keys_of(table, reach, "conrelid", "1 DESC, 3")
    ]
    return headed(b"Foreign-key constraints:", keys)


def _referenced_by(table: Relation, reach: bytes) -> list[bytes]:
    keys = _foreign_keys_of(table, reach, "confrelid", "3")
    return headed(b"Referenced by:", [_on_table(referrer, key) for _, referrer, key in keys])


def _on_table(table: bytes, key: bytes) -> bytes:
    return b'TABLE "%b" CONSTRAINT %b' % (table, key)


def _not_nulls(table: Relation, _: bytes) -> list[bytes]:
    rows = table.rows(
        f"""SELECT k.conname, a.attname,
            CASE WHEN k.connoinherit THEN ' NO INHERIT'
                 WHEN k.coninhcount > 0 AND k.conislocal THEN ' (local, inherited)'
                 WHEN k.coninhcount > 0 THEN ' (inherited)' END,
            CASE WHEN NOT k.convalidated THEN ' NOT VALID' END
        FROM pg_constraint k
        JOIN pg_attribute a ON a.attrelid = k.conrelid AND a.attnum = k.conkey[1]
        WHERE k.conrelid = {table.oid} AND k.contype = 'n' ORDER BY a.attnum"""
    )
    return headed(b"Not-null constraints:", [b'"%b" NOT NULL "%b"%b%b' % tuple(r) for r in rows])


def _constraints(kind: str) -> str:
    return f"pg_constraint k WHERE k.conrelid = c.oid AND k.contype = '{kind}'"


def _reach(may_have_keys: str) -> str:
    """Where to look for foreign keys."""
    return f"CASE WHEN c.relispartition THEN 'ancestors' WHEN {may_have_keys} THEN 'itself' END"


INDEX_SUMMARY = Section("iI", ALWAYS, _index_summary)
INDEXES = Section("rpmt", when("c.relhasindex"), _indexes)
CHECKS = Section("rpf", when("c.relchecks > 0"), _checks)
FOREIGN_KEYS = Section("rpf", _reach(f"EXISTS (SELECT 1 FROM {_constraints('f')})"), _foreign_keys)
REFERENCED_BY = Section("rpf", _reach("c.relhasindex"), _referenced_by)
NOT_NULLS = Section("rpf", when_any(_constraints("n")), _not_nulls, verbose=True, since=18)
