-- Tables, indexes, views, sequences and schemas. Each section has its own objects.
\pset null (null)

-- Changing a table that has rows.
CREATE TABLE ddl_parts (id integer, label text);
CREATE TABLE ddl_parts (id integer);
CREATE TABLE IF NOT EXISTS ddl_parts (id integer);
INSERT INTO ddl_parts VALUES (1, '10'), (2, '20');
ALTER TABLE ddl_parts ADD COLUMN note text;
ALTER TABLE ddl_parts ADD COLUMN stock integer NOT NULL DEFAULT 5;
ALTER TABLE ddl_parts ADD COLUMN label text;
-- A new default is for new rows only.
ALTER TABLE ddl_parts ALTER stock SET DEFAULT 8;
INSERT INTO ddl_parts (id, label) VALUES (3, '30');
SELECT * FROM ddl_parts ORDER BY id;
ALTER TABLE ddl_parts ALTER label TYPE integer;
ALTER TABLE ddl_parts ALTER label TYPE integer USING label::integer + 1;
ALTER TABLE ddl_parts RENAME label TO size;
ALTER TABLE ddl_parts DROP COLUMN note;
ALTER TABLE ddl_parts DROP COLUMN IF EXISTS note;
SELECT * FROM ddl_parts ORDER BY id;
CREATE INDEX ddl_parts_by_stock ON ddl_parts (stock DESC, id);
SELECT id FROM ddl_parts WHERE stock = 5 ORDER BY id;
DROP INDEX ddl_parts_by_stock;

-- Tables made from other tables.
CREATE TABLE ddl_copy AS SELECT id, id * 2 AS doubled FROM ddl_parts WHERE id < 3;
ALTER TABLE ddl_copy RENAME TO ddl_renamed;
SELECT * FROM ddl_renamed ORDER BY id;
SELECT * FROM ddl_copy;
CREATE TABLE ddl_alike (LIKE ddl_parts INCLUDING DEFAULTS);
INSERT INTO ddl_alike (id) VALUES (9) RETURNING *;
DROP TABLE IF EXISTS ddl_copy, ddl_renamed, ddl_alike;
DROP TABLE ddl_parts;

-- A view follows its table; a materialized one waits for REFRESH.
CREATE TABLE ddl_scores (name text, points integer);
INSERT INTO ddl_scores VALUES ('kim', 70), ('lee', 40);
CREATE VIEW ddl_passed AS SELECT name, points FROM ddl_scores WHERE points >= 50 WITH CHECK OPTION;
CREATE MATERIALIZED VIEW ddl_total AS SELECT sum(points) AS points FROM ddl_scores;
INSERT INTO ddl_passed VALUES ('max', 90);
INSERT INTO ddl_passed VALUES ('ned', 10);
SELECT * FROM ddl_passed ORDER BY name;
SELECT points AS stale FROM ddl_total;
REFRESH MATERIALIZED VIEW ddl_total;
SELECT points AS fresh FROM ddl_total;
DROP MATERIALIZED VIEW ddl_total;
CREATE OR REPLACE VIEW ddl_passed AS SELECT name FROM ddl_scores;
DROP TABLE ddl_passed;
DROP TABLE ddl_scores;
DROP TABLE ddl_scores CASCADE;

-- Sequences.
CREATE SEQUENCE ddl_tickets START 10 INCREMENT 5 MAXVALUE 20;
SELECT currval('ddl_tickets');
SELECT nextval('ddl_tickets') FROM generate_series(1, 3) ORDER BY 1;
SELECT nextval('ddl_tickets');
SELECT setval('ddl_tickets', 11);
SELECT nextval('ddl_tickets');
DROP SEQUENCE ddl_tickets;

-- Columns that fill themselves.
CREATE TABLE ddl_serial (id serial, label text);
INSERT INTO ddl_serial (label) VALUES ('first'), ('second');
SELECT * FROM ddl_serial ORDER BY id;
DROP TABLE ddl_serial;
CREATE TABLE ddl_identity (id integer GENERATED ALWAYS AS IDENTITY (START WITH 100), label text);
INSERT INTO ddl_identity (label) VALUES ('first') RETURNING id;
INSERT INTO ddl_identity VALUES (7, 'chosen');
INSERT INTO ddl_identity OVERRIDING SYSTEM VALUE VALUES (7, 'chosen') RETURNING id;
DROP TABLE ddl_identity;
CREATE TABLE ddl_squares (side integer, area integer GENERATED ALWAYS AS (side * side) STORED);
INSERT INTO ddl_squares VALUES (3) RETURNING area;
UPDATE ddl_squares SET side = 4 RETURNING area;
UPDATE ddl_squares SET area = 1;
DROP TABLE ddl_squares;

-- Schemas and the search path. A temporary table hides a permanent one.
CREATE SCHEMA ddl_annex;
CREATE TABLE ddl_annex.ddl_rooms AS SELECT 'permanent' AS kind;
SELECT kind FROM ddl_rooms;
SET search_path = ddl_annex;
SELECT kind, current_schema FROM ddl_rooms;
CREATE TEMPORARY TABLE ddl_rooms AS SELECT 'temporary' AS kind;
SELECT kind FROM ddl_rooms;
DROP TABLE pg_temp.ddl_rooms;
SET search_path TO DEFAULT;
DROP SCHEMA ddl_annex;
DROP SCHEMA ddl_annex CASCADE;

-- A row goes to the partition that its key falls in, and moves when the key changes.
CREATE TABLE ddl_years (year integer) PARTITION BY RANGE (year);
CREATE TABLE ddl_nineties PARTITION OF ddl_years FOR VALUES FROM (1990) TO (2000);
CREATE TABLE ddl_noughties PARTITION OF ddl_years FOR VALUES FROM (2000) TO (2010);
INSERT INTO ddl_years VALUES (1990), (1999), (2000);
INSERT INTO ddl_years VALUES (2010);
UPDATE ddl_years SET year = 2005 WHERE year = 1999;
SELECT year FROM ddl_noughties ORDER BY year;
DROP TABLE ddl_years;
