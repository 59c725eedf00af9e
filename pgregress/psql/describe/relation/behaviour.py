"""Sections on what happens when a relation is used: policies, rules and triggers."""

from collections.abc import Mapping, Sequence

from pgregress.psql.describe import sql
from pgregress.psql.describe.listing import headed
from pgregress.psql.describe.relation.section import ALWAYS, Relation, Section, when

_COMMANDS = {"r": "SELECT", "a": "INSERT", "w": "UPDATE", "d": "DELETE"}
_ROW_SECURITY = """CASE WHEN c.relrowsecurity AND c.relforcerowsecurity THEN 'forced'
    WHEN c.relrowsecurity THEN 'enabled'
    WHEN EXISTS (SELECT 1 FROM pg_policy p WHERE p.polrelid = c.oid) THEN 'disabled' END"""
# For each state of row security: the heading above policies, and the line if there are none.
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
# The table on which the trigger `t` of a partition was created.
_TRIGGER_ORIGIN = """CASE WHEN t.tgparentid <> 0 THEN (
    SELECT o.tgrelid::regclass
    FROM pg_partition_ancestors(t.tgrelid) WITH ORDINALITY up
    JOIN pg_trigger o ON o.tgrelid = up.relid AND o.tgname = t.tgname AND o.tgparentid = 0
    ORDER BY up.ordinality LIMIT 1) END"""


def _policies(table: Relation, row_security: bytes) -> list[bytes]:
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


def _table_rules(table: Relation, _: bytes) -> list[bytes]:
    return _by_state(_RULE_HEADINGS, _rules(table))


def _view_definition(view: Relation, _: bytes) -> list[bytes]:
    [[definition]] = view.rows(f"SELECT pg_get_viewdef({view.oid}::oid, true)")
    return [b"View definition:", definition]


def _view_rules(view: Relation, _: bytes) -> list[bytes]:
    return headed(b"Rules:", [rule for _, rule in _rules(view)], indent=b" ")


def _triggers(relation: Relation, _: bytes) -> list[bytes]:
    server = relation.request.server
    shown = "NOT t.tgisinternal OR t.tgenabled = 'D'"
    if server < 15:  # these mark as internal the triggers that a partition has from its parent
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


POLICIES = Section("rp", _ROW_SECURITY, _policies)
TABLE_RULES = Section("rpf", when("c.relhasrules"), _table_rules)
VIEW_DEFINITION = Section("vm", ALWAYS, _view_definition, verbose=True)
VIEW_RULES = Section("v", ALWAYS, _view_rules, verbose=True)
TRIGGERS = Section("rpfv", when("c.relhastriggers"), _triggers)
