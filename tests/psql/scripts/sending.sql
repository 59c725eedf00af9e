\p
\g
\set QUIET off
\p
CREATE TABLE fruit (id int, name varchar(9), price numeric(5, 2));
INSERT INTO fruit VALUES (1, 'fig', 2.5), (2, 'lime', NULL) RETURNING id;
UPDATE fruit SET id = id \; SELECT count(*) FROM fruit \; DELETE FROM fruit WHERE false;
UPDATE fruit SET id = id RETURNING 'SELECT ' || id \gexec
\set SHOW_ALL_RESULTS off
UPDATE fruit SET id = id \; SELECT 1 \; SELECT 2;
SELECT 1 \; SELECT 1/0;
\set SHOW_ALL_RESULTS on
\H
UPDATE fruit SET id = id;
\H
SELECT 'discarded' \p \r \p
\set QUIET on
TABLE fruit \gx
\g (format=csv tuples_only)
\g ( null='(none)' border=2 ) \echo after
\gx (title='a b')
\g (nonsense=1 format=wrong)
\g (format=csv
\g ()
\g
TABLE fruit \gdesc
\echo :ROW_COUNT
\g
SELECT $1::int AS "it's", $1::text AS "a\b" \gdesc
DROP TABLE fruit \gdesc
SELECT \gdesc
SELECT unknown \gdesc
\echo :ERROR :SQLSTATE
SELECT 'SELECT 1', NULL, 'bad', 'SELECT 2; SELECT 3', '' \gexec
\echo :ERROR :ROW_COUNT
SELECT 'SELECT 1' WHERE false \gexec
SELECT name, id, price FROM fruit \crosstabview
SELECT name, id, price FROM fruit \crosstabview id "name" 3;
SELECT 1 \crosstabview
\echo :ERROR
UPDATE fruit SET id = id \crosstabview
CREATE FUNCTION shout(text) RETURNS text LANGUAGE plpgsql
  AS $$ BEGIN RAISE NOTICE '%', $1 USING DETAIL = 'd', HINT = 'h'; RETURN $1; END $$;
SELECT shout('a') \; SELECT shout('b');
\errverbose
\set SHOW_CONTEXT always
SELECT shout('c');
\set SHOW_CONTEXT never
DO $$ BEGIN RAISE 'no context'; END $$;
\set VERBOSITY terse
SELECT shout('d'), unknown;
\set VERBOSITY sqlstate
SELECT shout('e'), 1 / (random() * 0)::int;
\set VERBOSITY verbose
SELECT	'a tab and a long line, which libpq has to cut on both sides of the caret', unknown, 'the end';
\unset VERBOSITY
\errverbose
LISTEN news;
NOTIFY news \; NOTIFY news, 'payload' \; SELECT 1;
BEGIN;
DECLARE raw BINARY CURSOR FOR SELECT 'text'::text, 1094861568;
FETCH raw;
COMMIT;
SELECT FROM fruit;
SELECT count(*) FROM generate_series(1, 256) \gset
SELECT n FROM generate_series(1, :count) n \g /dev/null
\echo :ROW_COUNT
SELECT 1 / (300 - n) FROM generate_series(1, 400) n;
\timing on
SELECT 1;
\timing maybe
\timing
\pset border 2 extra
\pset nonsense
\t on;
\x auto
\a
\f ,
\C 'a title'
\T class
\pset
