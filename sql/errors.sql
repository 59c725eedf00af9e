-- Errors: first their SQLSTATE alone, which is what applications act on, then whole messages.
\pset null (null)

CREATE TABLE err_items (id integer PRIMARY KEY, label varchar(5) NOT NULL, size integer CHECK (size > 0));
INSERT INTO err_items VALUES (1, 'cup', 3);

\set VERBOSITY sqlstate

-- Class 42: syntax errors and names that cannot be resolved.
SELEKT id FROM err_items;
SELECT id FROM err_items WHERE;
SELECT id FROM err_absent;
SELECT absent FROM err_items;
SELECT other.id FROM err_items;
SELECT err_absent(1);
SELECT id + label FROM err_items;
SELECT 1::err_absent;
SELECT id FROM err_items a, err_items b;
SELECT 1 FROM err_items twin, err_items twin;
SELECT label, count(*) FROM err_items;
SELECT id FROM err_items WHERE rank() OVER () = 1;
SELECT id FROM err_items WHERE size;
SELECT id::date FROM err_items;
SELECT id FROM err_items ORDER BY 9;
SELECT id FROM err_items WHERE id = $1;
CREATE TABLE err_items (id integer);
CREATE TABLE err_twins (id integer, id text);
DROP VIEW err_items;
SHOW err_absent;

-- Class 22: bad values.
SELECT size / 0 FROM err_items;
SELECT size * 2147483647 FROM err_items;
SELECT label::integer FROM err_items;
SELECT 'the day after'::date;
SELECT '2024-13-45'::date;
SELECT sqrt(-size) FROM err_items;
SELECT ln(size - 3) FROM err_items;
SELECT label ~ '[' FROM err_items;
SELECT '{"open": '::jsonb;
SELECT id FROM err_items LIMIT -5;
INSERT INTO err_items VALUES (2, 'saucepan', 1);

-- Class 23: constraints.
INSERT INTO err_items VALUES (1, 'mug', 1);
INSERT INTO err_items VALUES (2, NULL, 1);
INSERT INTO err_items VALUES (2, 'mug', 0);
CREATE TABLE err_orders (item integer REFERENCES err_items);
INSERT INTO err_orders VALUES (9);

-- Other classes.
DROP TABLE err_items;
DROP TABLE err_orders;
SELECT (SELECT generate_series(1, 2)) AS several;
CREATE TABLE err_absent.things (id integer);
EXECUTE err_absent;
CLOSE err_absent;
SELECT count(*) FROM err_items FOR UPDATE;
RELEASE err_absent;
BEGIN READ ONLY;
DELETE FROM err_items;
SELECT id FROM err_items;
ROLLBACK;

-- The message and its position, without the other fields.
\set VERBOSITY terse
SELECT id, FROM err_items;
SELECT id FROM err_items WHERE absent = 1;
INSERT INTO err_items VALUES (1, 'mug', 1);

-- All fields: the position on a later line, a hint, a detail and a context.
\set VERBOSITY default
SELECT id,
       label
  FROM err_items
 WHERE size = = 3;
SELECT lable FROM err_items;
SELECT length(id, label) FROM err_items;
INSERT INTO err_items VALUES (2, 'mug', true);
UPDATE err_items SET size = -size;
DO $$ BEGIN RAISE EXCEPTION 'out of %', 'cups' USING DETAIL = 'None is left.', HINT = 'Wash one.'; END $$;
DO $$ BEGIN RAISE NOTICE 'a notice'; RAISE WARNING 'a warning'; END $$;

-- None of this has harmed the session or the data.
SELECT * FROM err_items;

DROP TABLE err_items;
