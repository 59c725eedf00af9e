-- INSERT, UPDATE, DELETE, ON CONFLICT, MERGE and TRUNCATE.
\pset null (null)
-- Show command tags, which carry the row counts that drivers report.
\set QUIET off

-- A column that is left out gets its default, or NULL.
CREATE TABLE dml_stock (id integer, item text, amount integer DEFAULT 10);
INSERT INTO dml_stock VALUES (1, 'bolt', 40);
INSERT INTO dml_stock VALUES (2, 'nut');
INSERT INTO dml_stock (amount, id) VALUES (5, 3);
INSERT INTO dml_stock VALUES (4, 'rivet', DEFAULT), (5, 'screw', NULL);
INSERT INTO dml_stock DEFAULT VALUES;
SELECT * FROM dml_stock ORDER BY id;
INSERT INTO dml_stock VALUES (6, 'pin', 1, 'extra');
INSERT INTO dml_stock (id, item) VALUES (6);
INSERT INTO dml_stock (id, id) VALUES (6, 7);
INSERT INTO dml_stock (id, colour) VALUES (6, 'red');

-- INSERT from a query does not see its own rows.
INSERT INTO dml_stock SELECT id + 10, item, amount FROM dml_stock WHERE id <= 2;
INSERT INTO dml_stock SELECT * FROM dml_stock WHERE false;
INSERT INTO dml_stock (id, item) VALUES (6, 'pin') RETURNING id, upper(item), amount * 2 AS doubled;

-- A value is cast to its column's type where an assignment allows that.
INSERT INTO dml_stock VALUES (7.6, 12, '3') RETURNING *;
DELETE FROM dml_stock WHERE id = 8 RETURNING item;
INSERT INTO dml_stock (id) VALUES ('7'::text);

-- UPDATE counts the rows that it matches, changed or not.
UPDATE dml_stock SET amount = amount + 1 WHERE item = 'bolt';
UPDATE dml_stock SET amount = amount WHERE id < 4;
UPDATE dml_stock SET amount = 0 WHERE id = 99;
UPDATE dml_stock SET amount = DEFAULT WHERE id = 5 RETURNING *;
-- Every assignment reads the old row.
UPDATE dml_stock SET id = amount, amount = id WHERE id = 1 RETURNING *;
UPDATE dml_stock AS s SET (item, amount) = ('washer', s.amount * 3) WHERE s.id = 3 RETURNING *;
UPDATE dml_stock SET (item, amount) = (SELECT 'clip', 7 WHERE false) WHERE id = 6 RETURNING *;
UPDATE dml_stock SET amount = (SELECT max(amount) FROM dml_stock) + 1 WHERE id IN (2, 4);
UPDATE dml_stock SET amount = 1, amount = 2;
SELECT * FROM dml_stock ORDER BY id;

-- UPDATE and DELETE with a second table.
CREATE TABLE dml_deliveries (item text, amount integer);
INSERT INTO dml_deliveries VALUES ('nut', 100), ('screw', 200), ('hinge', 300);
UPDATE dml_stock AS s SET amount = s.amount + d.amount FROM dml_deliveries AS d WHERE d.item = s.item;
SELECT * FROM dml_stock WHERE amount > 100 ORDER BY id;
DELETE FROM dml_stock AS s USING dml_deliveries AS d WHERE d.item = s.item AND s.id > 10 RETURNING s.id, d.amount;
DELETE FROM dml_stock WHERE id = NULL;
DELETE FROM dml_stock WHERE item IS NULL;
DELETE FROM dml_stock WHERE amount < (SELECT avg(amount) FROM dml_stock);
SELECT * FROM dml_stock ORDER BY id;

-- A statement that fails on one row changes none.
UPDATE dml_stock SET amount = 1000 / (id - 5);
INSERT INTO dml_stock SELECT n, 'part', 6 / (3 - n) FROM generate_series(1, 4) AS n;
SELECT * FROM dml_stock ORDER BY id;

-- Changes within WITH. The outer query sees the tables as they were before.
WITH gone AS (DELETE FROM dml_stock WHERE id = 2 RETURNING item, amount)
INSERT INTO dml_deliveries SELECT item || 's', amount FROM gone;
WITH zeroed AS (UPDATE dml_stock SET amount = 0 RETURNING amount)
SELECT (SELECT sum(amount) FROM zeroed) AS returned, (SELECT sum(amount) FROM dml_stock) AS seen;
SELECT * FROM dml_deliveries ORDER BY amount;

-- ON CONFLICT.
CREATE TABLE dml_counters (name text PRIMARY KEY, hits integer);
INSERT INTO dml_counters VALUES ('home', 1), ('help', 1);
INSERT INTO dml_counters VALUES ('home', 9), ('shop', 1), ('shop', 9) ON CONFLICT DO NOTHING;
INSERT INTO dml_counters VALUES ('home', 5)
  ON CONFLICT (name) DO UPDATE SET hits = dml_counters.hits + excluded.hits RETURNING *;
INSERT INTO dml_counters AS c VALUES ('home', 3), ('help', 3)
  ON CONFLICT ON CONSTRAINT dml_counters_pkey DO UPDATE SET hits = excluded.hits WHERE c.hits < excluded.hits;
INSERT INTO dml_counters VALUES ('cart', 1), ('cart', 2) ON CONFLICT (name) DO UPDATE SET hits = 0;
INSERT INTO dml_counters VALUES ('cart', 1) ON CONFLICT (hits) DO NOTHING;
SELECT * FROM dml_counters ORDER BY name;

-- MERGE takes the first clause that fits each row.
MERGE INTO dml_counters AS c
USING (VALUES ('home', 0), ('help', 4), ('news', 2), ('spam', 0)) AS v (name, hits) ON v.name = c.name
WHEN MATCHED AND v.hits = 0 THEN DELETE
WHEN MATCHED THEN UPDATE SET hits = c.hits + v.hits
WHEN NOT MATCHED AND v.hits > 0 THEN INSERT VALUES (v.name, v.hits);
SELECT * FROM dml_counters ORDER BY name;
MERGE INTO dml_counters AS c USING (VALUES ('help'), ('help')) AS v (name) ON v.name = c.name
WHEN MATCHED THEN UPDATE SET hits = 0;
MERGE INTO dml_counters AS c USING dml_deliveries AS d ON d.item = c.name
WHEN NOT MATCHED AND d.amount < 300 THEN DO NOTHING
WHEN NOT MATCHED THEN INSERT (name) VALUES (d.item);
SELECT * FROM dml_counters ORDER BY name;

-- Emptying tables.
DELETE FROM dml_deliveries;
TRUNCATE dml_stock;
SELECT (SELECT count(*) FROM dml_stock) AS stock, (SELECT count(*) FROM dml_deliveries) AS deliveries;

DROP TABLE dml_counters;
DROP TABLE dml_deliveries;
DROP TABLE dml_stock;
