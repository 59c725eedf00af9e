-- Subqueries and common table expressions.
\pset null (null)

CREATE TABLE sub_staff (id integer, name text, boss integer, pay integer);
INSERT INTO sub_staff VALUES
  (1, 'ada', NULL, 90), (2, 'bo', 1, 60), (3, 'cy', 1, 70), (4, 'di', 2, 65), (5, 'ed', 2, 40), (6, 'flo', 4, NULL);

-- A scalar subquery gives one value, or NULL for no row.
SELECT (SELECT max(pay) FROM sub_staff) AS highest;
SELECT (SELECT pay FROM sub_staff WHERE id = 99) AS nobody;
SELECT (SELECT pay FROM sub_staff) AS too_many_rows;
SELECT (SELECT id, pay FROM sub_staff WHERE id = 1) AS too_many_columns;
SELECT name FROM sub_staff WHERE pay > (SELECT avg(pay) FROM sub_staff) ORDER BY name;
SELECT name FROM sub_staff WHERE (boss, pay) = (SELECT 2, 40);
SELECT CASE WHEN id > 0 THEN 'not needed' ELSE (SELECT name FROM sub_staff) END AS lazy FROM sub_staff WHERE id = 1;
SELECT sum((SELECT b.pay FROM sub_staff b WHERE b.id = s.boss)) AS inside_an_aggregate FROM sub_staff s;
SELECT name FROM sub_staff ORDER BY id LIMIT (SELECT count(*) / 3 FROM sub_staff);

-- A correlated one runs for each row. Counting nothing gives 0, not NULL.
SELECT name, (SELECT name FROM sub_staff b WHERE b.id = s.boss) AS boss FROM sub_staff s ORDER BY id;
SELECT name, (SELECT count(*) FROM sub_staff WHERE boss = s.id) AS reports FROM sub_staff s ORDER BY id;
SELECT name FROM sub_staff s WHERE (SELECT count(*) FROM sub_staff WHERE boss = s.id) = 0 ORDER BY name;
SELECT name FROM sub_staff s WHERE pay > (SELECT pay FROM sub_staff WHERE id = s.boss);
SELECT name FROM sub_staff s ORDER BY (SELECT pay FROM sub_staff WHERE id = s.boss), name;
SELECT name, (SELECT (SELECT s.pay - b.pay) FROM sub_staff b WHERE b.id = s.boss) AS gap FROM sub_staff s ORDER BY id;
SELECT name, ARRAY(SELECT name FROM sub_staff WHERE boss = s.id ORDER BY name) AS reports FROM sub_staff s ORDER BY id;
SELECT boss FROM sub_staff s GROUP BY boss HAVING sum(pay) > (SELECT pay FROM sub_staff WHERE id = s.boss) ORDER BY boss;

-- EXISTS asks only whether there is a row.
SELECT name FROM sub_staff s WHERE EXISTS (SELECT 1 FROM sub_staff WHERE boss = s.id) ORDER BY name;
SELECT name FROM sub_staff s WHERE NOT EXISTS (SELECT 1 FROM sub_staff WHERE boss = s.id) ORDER BY name;
SELECT EXISTS (SELECT NULL) AS null_row, EXISTS (SELECT max(id) FROM sub_staff WHERE false) AS aggregate_row;
SELECT name FROM sub_staff s WHERE pay = 40 OR EXISTS (SELECT FROM sub_staff WHERE boss = s.id AND pay IS NULL) ORDER BY name;

-- IN does not repeat rows. One NULL makes NOT IN find nothing.
SELECT name FROM sub_staff WHERE id IN (SELECT boss FROM sub_staff) ORDER BY name;
SELECT name FROM sub_staff WHERE id NOT IN (SELECT boss FROM sub_staff);
SELECT name FROM sub_staff WHERE id NOT IN (SELECT boss FROM sub_staff WHERE boss IS NOT NULL) ORDER BY name;
SELECT name, id IN (SELECT boss FROM sub_staff) AS leads FROM sub_staff ORDER BY id;
SELECT NULL::integer IN (SELECT id FROM sub_staff WHERE false) AS in_nothing;
SELECT name FROM sub_staff WHERE (boss, pay) IN (SELECT boss, max(pay) FROM sub_staff GROUP BY boss) ORDER BY name;
SELECT name FROM sub_staff WHERE id IN (SELECT id, boss FROM sub_staff);
-- A name that the subquery lacks comes from the outer query.
SELECT count(*) FROM sub_staff WHERE id IN (SELECT id FROM (VALUES (0)) AS v (other));

-- ANY and ALL.
SELECT name FROM sub_staff WHERE pay < ANY (SELECT pay FROM sub_staff WHERE boss = 2) ORDER BY name;
SELECT name FROM sub_staff WHERE pay > ALL (SELECT pay FROM sub_staff WHERE boss = 2) ORDER BY name;
SELECT name FROM sub_staff WHERE pay >= ALL (SELECT pay FROM sub_staff);
SELECT count(*) AS all_of_nothing FROM sub_staff WHERE pay > ALL (SELECT pay FROM sub_staff WHERE false);

-- Subqueries in FROM. An outer filter does not move inside a LIMIT.
SELECT who, yearly FROM (SELECT name, pay * 12 FROM sub_staff) AS y (who, yearly) WHERE yearly > 800 ORDER BY who;
SELECT max(total) FROM (SELECT sum(pay) AS total FROM sub_staff GROUP BY boss) AS teams;
SELECT name FROM (SELECT name, pay FROM sub_staff ORDER BY id LIMIT 2) AS first_two WHERE pay < 80;
SELECT pay FROM (SELECT name FROM sub_staff) AS names;

-- WITH.
WITH rich AS (SELECT name FROM sub_staff WHERE pay >= 70) SELECT name FROM rich ORDER BY name;
WITH teams (lead, total) AS (SELECT boss, sum(pay) FROM sub_staff GROUP BY boss),
     best AS (SELECT max(total) AS total FROM teams)
SELECT lead, total FROM teams JOIN best USING (total);
WITH sub_staff AS (SELECT count(*) AS hides_the_table FROM sub_staff) SELECT * FROM sub_staff;
WITH level AS (SELECT 'outer' AS name)
SELECT name, (WITH level AS (SELECT 'inner' AS name) SELECT name FROM level) AS nested FROM level;
WITH draw AS (SELECT random() AS r) SELECT a.r = b.r AS computed_once FROM draw a, draw b;
WITH kept AS MATERIALIZED (SELECT id FROM sub_staff) SELECT id FROM kept WHERE id = 3;
WITH inlined AS NOT MATERIALIZED (SELECT id FROM sub_staff) SELECT id FROM inlined WHERE id = 3;
WITH unused AS (SELECT pay / 0 FROM sub_staff) SELECT 'never run' AS outcome;
WITH paid AS (SELECT id, boss FROM sub_staff WHERE pay > 50)
SELECT id FROM paid p WHERE NOT EXISTS (SELECT FROM paid WHERE boss = p.id) ORDER BY id;
WITH bounds (low, high) AS (VALUES (60, 70)) SELECT name FROM sub_staff, bounds WHERE pay BETWEEN low AND high ORDER BY id;
WITH twin AS (SELECT 1), twin AS (SELECT 2) SELECT * FROM twin;
WITH narrow (a, b) AS (SELECT 1) SELECT * FROM narrow;

-- WITH RECURSIVE.
WITH RECURSIVE powers (n) AS (SELECT 1 UNION ALL SELECT n * 3 FROM powers WHERE n < 50) SELECT n FROM powers ORDER BY n;
WITH RECURSIVE fib (a, b) AS (VALUES (0, 1) UNION ALL SELECT b, a + b FROM fib WHERE b < 100) SELECT max(a) FROM fib;
WITH RECURSIVE chart AS (
  SELECT id, name AS path, 0 AS depth FROM sub_staff WHERE boss IS NULL
  UNION ALL
  SELECT s.id, path || '/' || s.name, depth + 1 FROM sub_staff s JOIN chart ON s.boss = chart.id
) SELECT path, depth FROM chart ORDER BY id;
-- UNION ends a cycle by dropping the rows that it has seen.
WITH RECURSIVE clock (hour) AS (SELECT 0 UNION SELECT (hour + 9) % 12 FROM clock) SELECT hour FROM clock ORDER BY hour;
WITH RECURSIVE clock (hour) AS (SELECT 0 UNION ALL SELECT (hour + 8) % 12 FROM clock) CYCLE hour SET looped USING trail
SELECT hour, looped, trail FROM clock ORDER BY trail;
WITH RECURSIVE chart AS (
  SELECT id, name FROM sub_staff WHERE boss IS NULL
  UNION ALL
  SELECT s.id, s.name FROM sub_staff s JOIN chart ON s.boss = chart.id
) SEARCH DEPTH FIRST BY id SET visit SELECT name FROM chart ORDER BY visit;
WITH RECURSIVE baseless (n) AS (SELECT n FROM baseless) SELECT n FROM baseless;
WITH RECURSIVE halves (n) AS (SELECT 8 UNION ALL SELECT n * 0.5 FROM halves WHERE n > 1) SELECT n FROM halves;
WITH RECURSIVE totals (n) AS (SELECT 1 UNION ALL SELECT max(n) FROM totals) SELECT n FROM totals;

DROP TABLE sub_staff;
