"""Sections on what a relation is part of, and what is part of it."""

from collections.abc import Sequence

from pgregress.psql.describe import sql
from pgregress.psql.describe.context import TRUE
from pgregress.psql.describe.relation.section import ALWAYS, Relation, Section, line, when, when_any


def _sequence_owner(sequence: Relation, _: bytes) -> list[bytes]:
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


def _partition_of(partition: Relation, _: bytes) -> list[bytes]:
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


def _partition_key(table: Relation, _: bytes) -> list[bytes]:
    [[key]] = table.rows(f"SELECT pg_get_partkeydef({table.oid})")
    return [b"Partition key: " + key]


def _toast_owner(toast: Relation, _: bytes) -> list[bytes]:
    rows = toast.rows(
        f"""SELECT {sql.schema_name("c.relnamespace")}, c.relname FROM pg_class c
        WHERE c.reltoastrelid = {toast.oid}"""
    )
    return [b'Owning table: "%b.%b"' % tuple(row) for row in rows]


def _parents(child: Relation, _: bytes) -> list[bytes]:
    rows = child.rows(
        f"""SELECT h.inhparent::regclass FROM pg_inherits h
        WHERE h.inhrelid = {child.oid} ORDER BY h.inhseqno"""
    )
    return _hanging(b"Inherits: ", [parent for (parent,) in rows])


def _children(parent: Relation, _: bytes) -> list[bytes]:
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
    """The first item beside the label and the others under it, with commas between."""
    return [
        (b" " * len(label) if index else label) + item + (b"," if index < len(items) - 1 else b"")
        for index, item in enumerate(items)
    ]


SEQUENCE_OWNER = Section("S", ALWAYS, _sequence_owner)
PARTITION_OF = Section("rpfiI", when("c.relispartition"), _partition_of)
PARTITION_KEY = Section("p", ALWAYS, _partition_key)
TOAST_OWNER = Section("t", ALWAYS, _toast_owner)
PARENTS = Section(
    "rf", when_any("pg_inherits h WHERE h.inhrelid = c.oid AND NOT c.relispartition"), _parents
)
CHILDREN = Section("rfpI", when("c.relhassubclass OR c.relkind IN ('p', 'I')"), _children)
TYPED_TABLE = Section("rp", "NULLIF(c.reloftype, 0)::regtype", line(b"Typed table of type: %b"))
