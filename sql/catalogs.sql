-- The catalogs, as drivers, ORMs and migration tools read them.
\pset null (null)

CREATE SCHEMA cat;
CREATE TABLE cat.authors (id integer PRIMARY KEY, name varchar(40) NOT NULL UNIQUE, born date);
CREATE TABLE cat.books (id bigint PRIMARY KEY, author integer, price numeric(6, 2) DEFAULT 9.99);
ALTER TABLE cat.books ADD FOREIGN KEY (author) REFERENCES cat.authors ON DELETE CASCADE;
ALTER TABLE cat.books ADD CHECK (price > 0);
ALTER TABLE cat.books ADD COLUMN tags text[];
CREATE INDEX books_by_author ON cat.books (author, price DESC);
CREATE VIEW cat.names AS SELECT id, name FROM cat.authors;
CREATE SEQUENCE cat.tickets START 5 INCREMENT 2;
CREATE TYPE cat.cover AS ENUM ('soft', 'hard');
CREATE FUNCTION cat.twice(n integer) RETURNS integer LANGUAGE sql IMMUTABLE AS 'SELECT n * 2';
COMMENT ON TABLE cat.books IS 'In print';
COMMENT ON COLUMN cat.books.price IS 'Before tax';

-- information_schema.
SELECT schema_name FROM information_schema.schemata WHERE schema_name = 'cat';
SELECT table_name, table_type FROM information_schema.tables WHERE table_schema = 'cat' ORDER BY table_name;
SELECT column_name, data_type, is_nullable, character_maximum_length FROM information_schema.columns
  WHERE table_schema = 'cat' AND table_name = 'authors' ORDER BY ordinal_position;
SELECT column_name, udt_name, numeric_precision, numeric_scale, column_default FROM information_schema.columns
  WHERE table_schema = 'cat' AND table_name = 'books' ORDER BY ordinal_position;
SELECT constraint_name, constraint_type FROM information_schema.table_constraints
  WHERE table_schema = 'cat' AND constraint_type <> 'CHECK' ORDER BY constraint_name;
SELECT constraint_name, column_name FROM information_schema.key_column_usage WHERE table_schema = 'cat' ORDER BY 1;
SELECT constraint_name, unique_constraint_name, update_rule, delete_rule
  FROM information_schema.referential_constraints WHERE constraint_schema = 'cat';
SELECT table_name, is_updatable FROM information_schema.views WHERE table_schema = 'cat';
SELECT sequence_name, data_type, start_value, increment FROM information_schema.sequences WHERE sequence_schema = 'cat';
SELECT routine_name, routine_type, data_type FROM information_schema.routines WHERE routine_schema = 'cat';

-- Relations and columns.
SELECT relname, relkind, relnatts FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
  WHERE nspname = 'cat' ORDER BY relname;
SELECT attnum, attname, format_type(atttypid, atttypmod), attnotnull, atthasdef FROM pg_attribute
  WHERE attrelid = 'cat.books'::regclass AND attnum > 0 ORDER BY attnum;
SELECT adnum, pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = 'cat.books'::regclass;
SELECT tablename, hasindexes FROM pg_tables WHERE schemaname = 'cat' ORDER BY tablename;
SELECT viewname FROM pg_views WHERE schemaname = 'cat';
SELECT obj_description('cat.books'::regclass, 'pg_class'), col_description('cat.books'::regclass, 3);

-- Constraints and indexes.
SELECT conname, contype, conkey, pg_get_constraintdef(oid) FROM pg_constraint
  WHERE conrelid = 'cat.books'::regclass AND contype IN ('c', 'f', 'p') ORDER BY conname;
SELECT confrelid::regclass, confkey, confdeltype FROM pg_constraint WHERE conrelid = 'cat.books'::regclass AND contype = 'f';
SELECT relname, indisprimary, indisunique, indkey FROM pg_index JOIN pg_class ON oid = indexrelid
  WHERE indrelid = 'cat.books'::regclass ORDER BY relname;
SELECT attname AS key_column FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY (indkey)
  WHERE indrelid = 'cat.authors'::regclass AND indisprimary;
SELECT indexdef FROM pg_indexes WHERE schemaname = 'cat' ORDER BY indexname;

-- Types, sequences and functions.
SELECT typname, typlen, typtype, typcategory FROM pg_type
  WHERE typnamespace = 'pg_catalog'::regnamespace AND typname IN ('bool', 'int4', 'text', 'timestamptz', '_int4')
  ORDER BY typname;
SELECT typarray::regtype FROM pg_type WHERE oid = 'integer'::regtype;
SELECT enumlabel FROM pg_enum WHERE enumtypid = 'cat.cover'::regtype ORDER BY enumsortorder;
SELECT start_value, increment_by, last_value FROM pg_sequences WHERE schemaname = 'cat';
SELECT proname, pronargs, provolatile, prorettype::regtype FROM pg_proc WHERE pronamespace = 'cat'::regnamespace;
SELECT pg_get_function_arguments('cat.twice'::regproc), pg_get_function_result('cat.twice'::regproc);

-- Looking up names.
SELECT 'CAT.Books'::regclass AS folded, 'int8'::regtype AS canonical, 'cat.twice(int4)'::regprocedure AS signature;
SELECT to_regclass('cat.absent'), to_regtype('cat.absent');
SELECT 'cat.absent'::regclass;
SELECT pg_table_is_visible('cat.books'::regclass), has_table_privilege('cat.books', 'SELECT');

-- Settings that drivers read on connecting.
SELECT current_setting('standard_conforming_strings') AS strings, current_setting('integer_datetimes') AS datetimes;
SELECT current_setting('server_version_num')::integer >= 150000 AS recent, version() LIKE 'PostgreSQL %' AS named;
SELECT name, setting, vartype FROM pg_settings WHERE name = 'max_identifier_length';
SELECT current_setting('cat.absent', true) AS missing_is_null;

-- The catalogs follow changes. A dropped column keeps its number.
ALTER TABLE cat.books DROP COLUMN tags;
ALTER TABLE cat.books ADD COLUMN pages smallint;
ALTER TABLE cat.books RENAME price TO cost;
SELECT attnum, attname FROM pg_attribute WHERE attrelid = 'cat.books'::regclass AND attnum > 0 AND NOT attisdropped
  ORDER BY attnum;
SELECT pg_get_indexdef('cat.books_by_author'::regclass);

DROP FUNCTION cat.twice;
DROP TYPE cat.cover;
DROP SEQUENCE cat.tickets;
DROP VIEW cat.names;
DROP TABLE cat.books;
DROP TABLE cat.authors;
DROP SCHEMA cat;
SELECT count(*) FROM pg_namespace WHERE nspname = 'cat';
