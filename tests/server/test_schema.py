"""The schema snapshot sees every change to an object, and nothing else."""

import pytest

from pgregress.server.admin import Admin
from pgregress.server.schema import read_schema, schema_changes
from tests.support.postgres import query

SCHEMA = """
CREATE TYPE mood AS ENUM ('sad');
CREATE TYPE pair AS (a int, b int);
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE TABLE orders (id serial PRIMARY KEY, total numeric(8, 2), at date DEFAULT '2020-01-02');
CREATE VIEW totals AS SELECT sum(total) FROM orders;
CREATE FUNCTION twice(n int) RETURNS int LANGUAGE sql AS 'SELECT 2 * n';
CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE TRIGGER stamp BEFORE INSERT ON orders FOR EACH ROW EXECUTE FUNCTION stamp();
CREATE POLICY own ON orders USING (id > 0);
CREATE AGGREGATE total(int) (sfunc = int4pl, stype = int);
CREATE OPERATOR ### (rightarg = int, function = twice);
"""
# Each statement, with the object that it must be seen to change.
CHANGES = {
    "CREATE SCHEMA billing": "created schema billing",
    "REVOKE USAGE ON SCHEMA public FROM PUBLIC": "changed schema public",
    "ALTER TABLE orders ADD note text": "created table column public.orders.note",
    "ALTER TABLE orders ALTER at TYPE timestamp": "changed table column public.orders.at",
    "ALTER TABLE orders ALTER total SET DEFAULT 1": "changed table column public.orders.total",
    "ALTER TABLE orders ALTER total SET NOT NULL": "changed table column public.orders.total",
    "ALTER TABLE orders DROP CONSTRAINT orders_pkey": (
        "dropped table constraint orders_pkey on public.orders"
    ),
    "ALTER TABLE orders ENABLE ROW LEVEL SECURITY": "changed table public.orders",
    "ALTER TABLE orders SET (fillfactor = 50)": "changed table public.orders",
    "ALTER TABLE orders DISABLE TRIGGER stamp": "changed trigger stamp on public.orders",
    "CREATE INDEX by_total ON orders (total)": "created index public.by_total",
    "ALTER SEQUENCE orders_id_seq INCREMENT 2": "changed sequence public.orders_id_seq",
    "ALTER POLICY own ON orders USING (id > 1)": "changed policy own on public.orders",
    "GRANT SELECT ON orders TO PUBLIC": "changed table public.orders",
    "GRANT SELECT (id) ON orders TO PUBLIC": "changed table column public.orders.id",
    "ALTER VIEW totals OWNER TO pg_monitor": "changed view public.totals",
    "COMMENT ON COLUMN orders.id IS 'x'": "changed table column public.orders.id",
    "CREATE OR REPLACE VIEW totals AS SELECT sum(-total) FROM orders": "changed view public.totals",
    "ALTER FUNCTION twice STRICT": "changed function public.twice(integer)",
    "REVOKE ALL ON FUNCTION twice FROM PUBLIC": "changed function public.twice(integer)",
    "ALTER TYPE mood ADD VALUE 'glad'": "changed type public.mood",
    "ALTER TYPE pair DROP ATTRIBUTE b": "dropped composite type column public.pair.b",
    "ALTER DOMAIN positive SET DEFAULT 1": "changed type public.positive",
    "DROP AGGREGATE total(int)": "dropped aggregate public.total(integer)",
    "DROP OPERATOR ### (NONE, int)": "dropped operator public.###(NONE,integer)",
    "CREATE EXTENSION citext": "created extension citext",
    "ALTER EXTENSION plpgsql ADD VIEW totals": "changed view public.totals",
    "ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO PUBLIC": (
        "created default acl for role postgres on tables"
    ),
}


@pytest.fixture
def admin(conninfo):
    query(conninfo, SCHEMA)
    with Admin(conninfo, {}) as admin:
        yield admin


def changes_by(admin, sql):
    before = read_schema(admin)
    admin.query(f"BEGIN; SET search_path = public; {sql}")
    found = schema_changes(before, read_schema(admin))
    admin.query("ROLLBACK")
    return found


def test_each_change_is_seen(admin):
    for sql, wanted in CHANGES.items():
        found = changes_by(admin, sql)
        assert wanted in [f"{c.verb} {c.subject.type} {c.subject.name}" for c in found], sql


def test_the_same_objects_made_again_are_no_change(admin):
    again = """DROP TABLE orders CASCADE; DROP TYPE mood, pair; DROP DOMAIN positive;
        DROP FUNCTION twice, stamp CASCADE; DROP AGGREGATE total(int);"""
    passing = """INSERT INTO orders DEFAULT VALUES; ANALYZE orders; SET DateStyle = German;
        GRANT SELECT ON orders TO PUBLIC; REVOKE SELECT ON orders FROM PUBLIC;
        ALTER TABLE orders ADD gone int; ALTER TABLE orders DROP gone;
        CREATE TEMP TABLE t (id serial PRIMARY KEY, s text);
        CREATE DOMAIN pg_temp.d int CHECK (true);
        CREATE FUNCTION pg_temp.f() RETURNS int RETURN 1;"""
    assert changes_by(admin, again + SCHEMA + passing) == []


def test_a_table_or_an_extension_stands_for_its_parts(admin):
    sql = """CREATE TABLE "Lines" (id serial PRIMARY KEY); CREATE EXTENSION hstore;
        CREATE POLICY p ON "Lines" USING (true); ALTER FUNCTION twice STRICT"""
    found = [each.subject for each in changes_by(admin, sql)]
    assert all(each.is_named_by(["public.Lines", "hstore", "twice"]) for each in found)
    assert [each.name for each in found if not each.is_named_by(["L*", "hstore", "orders"])] == [
        "public.twice(integer)"
    ]
