"""This module fetches the footers that \\d NAME prints below a relation's columns."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pgregress.psql.describe import sql
from pgregress.psql.describe.context import TRUE, DescribeRequest
from pgregress.psql.describe.listing import headed
from pgregress.psql.describe.listings.relations import statistics_columns


class Relation(NamedTuple):
    request: DescribeRequest
    oid: str  # as an SQL constant
    schema: bytes
    name: bytes
    kind: str  # pg_class.relkind

    def rows(self, query: str) -> list[Sequence[bytes]]:
        return self.request.rows(query)


# This joins each index `i` to its row of pg_class, `c`, and the constraint that it enforces, `k`.
_INDEXES = """pg_index i JOIN pg_class c ON c.oid = i.indexrelid
    LEFT JOIN pg_constraint k
        ON k.conrelid = i.indrelid AND k.conindid = i.indexrelid AND k.contype IN ('p', 'u', 'x')"""


def index_summary(index: Relation, _: bytes) -> list[bytes]:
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


def indexes(table: Relation, _: bytes) -> list[bytes]:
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


def checks(table: Relation, _: bytes) -> list[bytes]:
    rows = table.rows(
        f"""SELECT k.conname, pg_get_constraintdef(k.oid, true) FROM pg_constraint k
        WHERE k.conrelid = {table.oid} AND k.contype = 'c' ORDER BY 1"""
    )
    return headed(b"Check constraints:", [b'"%b" %b' % tuple(row) for row in rows])


def _foreign_keys_of(
    table: Relation, reach: bytes, side: str, order: str
) -> list[tuple[bytes, bytes, bytes]]:
    """Return the foreign keys whose column `side` is the table, or a table it is a partition of.

    Each item says whether the table itself has the key, which table has it, and its definition.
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


def foreign_keys(table: Relation, reach: bytes) -> list[bytes]:
    keys = [
        key if own == TRUE else _on_table(referrer, key)
        for own, referrer, key in _foreign_keys_of(table, reach, "conrelid", "1 DESC, 3")
    ]
    return headed(b"Foreign-key constraints:", keys)


def referenced_by(table: Relation, reach: bytes) -> list[bytes]:
    keys = _foreign_keys_of(table, reach, "confrelid", "3")
    return headed(b"Referenced by:", [_on_table(referrer, key) for _, referrer, key in keys])


def _on_table(table: bytes, key: bytes) -> bytes:
    return b'TABLE "%b" CONSTRAINT %b' % (table, key)


def not_nulls(table: Relation, _: bytes) -> list[bytes]:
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


_COMMANDS = {"r": "SELECT", "a": "INSERT", "w": "UPDATE", "d": "DELETE"}
ROW_SECURITY = """CASE WHEN c.relrowsecurity AND c.relforcerowsecurity THEN 'forced'
    WHEN c.relrowsecurity THEN 'enabled'
    WHEN EXISTS (SELECT 1 FROM pg_policy p WHERE p.polrelid = c.oid) THEN 'disabled' END"""
# Each state of row security has a heading for the policies, and a line for a table with none.
_POLICY_HEADINGS = {
    b"enabled": (b"Policies:", [b"Policies (row security enabled): (none)"]),
    b"forced": (
        b"Policies (forced row security enabled):",
        [b"Policies (forced row security enabled): (none)"],
    ),
    b"disabled": (b"Policies (row security disabled):", []),
}

_RULE_HEADINGS = {
    b"O": b"Rules:",
    b"D": b"Disabled rules:",
    b"A": b"Rules firing always:",
    b"R": b"Rules firing on replica only:",
}
_TRIGGER_HEADINGS = {
    b"O": b"Triggers:",
    b"D": b"Disabled user triggers:",
    b"internal": b"Disabled internal triggers:",
    b"A": b"Triggers firing always:",
    b"R": b"Triggers firing on replica only:",
}
# This gives the table on which `t`, a partition's trigger, was created.
_TRIGGER_ORIGIN = """CASE WHEN t.tgparentid <> 0 THEN (
    SELECT o.tgrelid::regclass
    FROM pg_partition_ancestors(t.tgrelid) WITH ORDINALITY up
    JOIN pg_trigger o ON o.tgrelid = up.relid AND o.tgname = t.tgname AND o.tgparentid = 0
    ORDER BY up.ordinality LIMIT 1) END"""


def policies(table: Relation, row_security: bytes) -> list[bytes]:
    rows = table.rows(
        rf"""SELECT concat('POLICY "', p.polname, '"',
            CASE WHEN NOT p.polpermissive THEN ' AS RESTRICTIVE' END,
            ' FOR ' || {sql.label("p.polcmd", _COMMANDS)},
            E'\n      TO ' || {sql.policy_roles(",")},
            E'\n      USING (' || pg_get_expr(p.polqual, p.polrelid) || ')',
            E'\n      WITH CHECK (' || pg_get_expr(p.polwithcheck, p.polrelid) || ')')
        FROM pg_policy p WHERE p.polrelid = {table.oid} ORDER BY p.polname"""
    )
    heading, without_policies = _POLICY_HEADINGS[row_security]
    return headed(heading, [policy for (policy,) in rows]) or without_policies


def _rules(relation: Relation) -> list[tuple[bytes, bytes]]:
    rows = relation.rows(
        f"""SELECT r.ev_enabled, pg_get_ruledef(r.oid, true) FROM pg_rewrite r
        WHERE r.ev_class = {relation.oid} AND r.rulename <> '_RETURN' ORDER BY r.rulename"""
    )
    return [(state, rule.removeprefix(b"CREATE RULE ").rstrip(b";")) for state, rule in rows]


def table_rules(table: Relation, _: bytes) -> list[bytes]:
    return _by_state(_RULE_HEADINGS, _rules(table))


def view_definition(view: Relation, _: bytes) -> list[bytes]:
    [[definition]] = view.rows(f"SELECT pg_get_viewdef({view.oid}::oid, true)")
    return [b"View definition:", definition]


def view_rules(view: Relation, _: bytes) -> list[bytes]:
    return headed(b"Rules:", [rule for _, rule in _rules(view)], indent=b" ")


def triggers(relation: Relation, _: bytes) -> list[bytes]:
    server = relation.request.server
    shown = "NOT t.tgisinternal OR t.tgenabled = 'D'"
    if server < 15:  # older servers mark a partition's inherited triggers as internal
        shown += """ OR EXISTS (SELECT 1 FROM pg_depend d
            WHERE d.objid = t.oid AND d.refclassid = 'pg_catalog.pg_trigger'::regclass)"""
    rows = relation.rows(
        f"""SELECT CASE WHEN t.tgisinternal AND t.tgenabled = 'D' THEN 'internal'
                ELSE t.tgenabled::text END,
            pg_get_triggerdef(t.oid, true), {_TRIGGER_ORIGIN if server >= 13 else "NULL"}
        FROM pg_trigger t WHERE t.tgrelid = {relation.oid} AND ({shown}) ORDER BY t.tgname"""
    )
    triggers = [
        (state, statement.split(b" TRIGGER ", 1)[-1] + (origin and b", ON TABLE " + origin))
        for state, statement, origin in rows
    ]
    return _by_state(_TRIGGER_HEADINGS, triggers)


def _by_state(headings: Mapping[bytes, bytes], items: Sequence[tuple[bytes, bytes]]) -> list[bytes]:
    return [
        footer
        for wanted, heading in headings.items()
        for footer in headed(heading, [text for state, text in items if state == wanted])
    ]


def sequence_owner(sequence: Relation, _: bytes) -> list[bytes]:
    rows = sequence.rows(
        f"""SELECT d.deptype = 'i', format('%I.%I.%I', n.nspname, c.relname, a.attname)
        FROM pg_depend d JOIN pg_class c ON c.oid = d.refobjid
        JOIN pg_namespace n ON n.oid = c.relnamespace
        JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = d.refobjsubid
        WHERE d.classid = 'pg_catalog.pg_class'::regclass AND d.objid = {sequence.oid}
            AND d.refclassid = d.classid AND d.deptype IN ('a', 'i')"""
    )
    return [
        (b"Sequence for identity column: " if identity == TRUE else b"Owned by: ") + column
        for identity, column in rows
    ]


def partition_of(partition: Relation, _: bytes) -> list[bytes]:
    verbose = partition.request.verbose
    footers = []
    for parent, bound, leaving, constraint in partition.rows(
        f"""SELECT h.inhparent::regclass, pg_get_expr(c.relpartbound, c.oid), h.inhdetachpending,
            {"pg_get_partition_constraintdef(c.oid)" if verbose else "NULL"}
        FROM pg_class c JOIN pg_inherits h ON h.inhrelid = c.oid WHERE c.oid = {partition.oid}"""
    ):
        note = b" DETACH PENDING" if leaving == TRUE else b""
        footers.append(b"Partition of: %b %b%b" % (parent, bound, note))
        if constraint:
            footers.append(b"Partition constraint: " + constraint)
        elif verbose:
            footers.append(b"No partition constraint")
    return footers


def partition_key(table: Relation, _: bytes) -> list[bytes]:
    [[key]] = table.rows(f"SELECT pg_get_partkeydef({table.oid})")
    return [b"Partition key: " + key]


def toast_owner(toast: Relation, _: bytes) -> list[bytes]:
    rows = toast.rows(
        f"""SELECT {sql.schema_name("c.relnamespace")}, c.relname FROM pg_class c
        WHERE c.reltoastrelid = {toast.oid}"""
    )
    return [b'Owning table: "%b.%b"' % tuple(row) for row in rows]


def parents(child: Relation, _: bytes) -> list[bytes]:
    rows = child.rows(
        f"""SELECT h.inhparent::regclass FROM pg_inherits h
        WHERE h.inhrelid = {child.oid} ORDER BY h.inhseqno"""
    )
    return _hanging(b"Inherits: ", [parent for (parent,) in rows])


def children(parent: Relation, _: bytes) -> list[bytes]:
    partitioned = parent.kind in "pI"
    label = b"Partitions" if partitioned else b"Child tables"
    bound = "pg_get_expr(c.relpartbound, c.oid)"
    notes = {"p": ", PARTITIONED", "I": ", PARTITIONED"}
    if parent.request.behaviour.marks_foreign_children:
        notes["f"] = ", FOREIGN"
    rows = parent.rows(
        f"""SELECT concat(c.oid::regclass, ' ' || {bound}, {sql.label("c.relkind", notes)},
            CASE WHEN h.inhdetachpending THEN ' (DETACH PENDING)' END)
        FROM pg_inherits h JOIN pg_class c ON c.oid = h.inhrelid
        WHERE h.inhparent = {parent.oid} ORDER BY {bound} = 'DEFAULT', c.oid::regclass::text"""
    )
    if not rows:
        return [b"Number of partitions: 0"] if partitioned else []
    if not parent.request.verbose:
        return [b"Number of %b: %d (Use \\d+ to list them.)" % (label.lower(), len(rows))]
    return _hanging(label + b": ", [child for (child,) in rows])


def _hanging(label: bytes, items: Sequence[bytes]) -> list[bytes]:
    """Return the items with commas, the first beside the label and the others aligned under it."""
    return [
        (b" " * len(label) if index else label) + item + (b"," if index < len(items) - 1 else b"")
        for index, item in enumerate(items)
    ]


_STATISTICS_KINDS = {b"d": b"ndistinct", b"f": b"dependencies", b"m": b"mcv"}


def statistics(table: Relation, _: bytes) -> list[bytes]:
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


def publications(table: Relation, _: bytes) -> list[bytes]:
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


def foreign_server(table: Relation, _: bytes) -> list[bytes]:
    footers = []
    for server, options in table.rows(
        f"""SELECT s.srvname, {sql.fdw_options("f.ftoptions")} FROM pg_foreign_table f
        JOIN pg_foreign_server s ON s.oid = f.ftserver WHERE f.ftrelid = {table.oid}"""
    ):
        footers.append(b"Server: " + server)
        if options:
            footers.append(b"FDW options: " + options)
    return footers


def replica_identity(table: Relation, identity: bytes) -> list[bytes]:
    usual = b"n" if table.schema == b"pg_catalog" else b"d"
    if identity in (usual, b"i"):  # an index is marked in the list of indexes
        return []
    nothing = b"d" if table.request.behaviour.misreads_replica_identity else b"n"
    words = {b"f": b"FULL", nothing: b"NOTHING"}
    return [b"Replica Identity: " + words.get(identity, b"???")]
