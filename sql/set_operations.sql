-- UNION, INTERSECT and EXCEPT, on bags that hold repeats and NULLs.
\pset null (null)

CREATE TABLE set_left (n integer, tag text);
CREATE TABLE set_right (n integer, tag text);
CREATE TABLE set_empty (n integer, tag text);
INSERT INTO set_left VALUES (1, 'a'), (2, 'a'), (2, 'a'), (2, 'b'), (3, NULL), (NULL, 'c'), (NULL, 'c');
INSERT INTO set_right VALUES (2, 'a'), (2, 'c'), (3, NULL), (4, 'd'), (NULL, 'c');

-- Without ALL each row appears once, and NULLs count as equal.
SELECT n FROM set_left UNION SELECT n FROM set_right ORDER BY n;
SELECT n FROM set_left UNION DISTINCT SELECT n FROM set_left ORDER BY n;
SELECT n FROM set_left INTERSECT SELECT n FROM set_right ORDER BY n;
SELECT n FROM set_left EXCEPT SELECT n FROM set_right ORDER BY n;
SELECT n FROM set_right EXCEPT SELECT n FROM set_left ORDER BY n;

-- With ALL the counts are added, the smaller is taken, or they are subtracted.
SELECT n FROM set_left UNION ALL SELECT n FROM set_right ORDER BY n;
SELECT n FROM set_left INTERSECT ALL SELECT n FROM set_right ORDER BY n;
SELECT n FROM set_left EXCEPT ALL SELECT n FROM set_right ORDER BY n;
SELECT n FROM set_right EXCEPT ALL SELECT n FROM set_left ORDER BY n;

-- Whole rows are compared.
SELECT * FROM set_left UNION SELECT * FROM set_right ORDER BY n, tag;
SELECT * FROM set_left INTERSECT SELECT * FROM set_right ORDER BY n, tag;
SELECT * FROM set_left EXCEPT SELECT * FROM set_right ORDER BY n, tag;
TABLE set_left EXCEPT ALL TABLE set_right ORDER BY n, tag;

-- An empty side.
SELECT n FROM set_left UNION SELECT n FROM set_empty ORDER BY n;
SELECT n FROM set_left INTERSECT SELECT n FROM set_empty;
SELECT n FROM set_left EXCEPT SELECT n FROM set_empty ORDER BY n;
SELECT n FROM set_empty EXCEPT SELECT n FROM set_left;

-- INTERSECT binds tighter; the others go from left to right.
SELECT 10 AS n UNION SELECT 20 INTERSECT SELECT 30;
(SELECT 10 AS n UNION SELECT 20) INTERSECT SELECT 30;
SELECT 10 AS n UNION SELECT 20 EXCEPT SELECT 10;
SELECT 10 AS n UNION (SELECT 20 EXCEPT SELECT 10) ORDER BY n;
SELECT 10 AS n EXCEPT SELECT 10 EXCEPT SELECT 10;
SELECT 10 AS n EXCEPT (SELECT 10 EXCEPT SELECT 10);
SELECT 10 AS n UNION ALL SELECT 10 UNION SELECT 10;
SELECT 10 AS n UNION SELECT 10 UNION ALL SELECT 10;

-- Names come from the first query, and types from all of them.
SELECT 10 AS first_name UNION SELECT 20 AS second_name ORDER BY first_name;
SELECT 10 AS n UNION SELECT 2.5 ORDER BY n;
SELECT DISTINCT pg_typeof(n) FROM (SELECT 1::smallint AS n UNION ALL SELECT 2::bigint) AS u;
SELECT 10 AS n UNION SELECT '20' ORDER BY n;
SELECT NULL AS n UNION SELECT 10 ORDER BY n;
SELECT 'ten' AS word UNION SELECT 'six'::varchar(3) ORDER BY word;
SELECT count(*) AS equal_numbers FROM (SELECT 10.0 UNION SELECT 10.00 UNION SELECT 10) AS u;
SELECT ARRAY[1, 2] AS pair UNION SELECT ARRAY[1, 2] UNION SELECT ARRAY[2, 1] ORDER BY pair;
SELECT n FROM set_left UNION SELECT tag FROM set_right;
SELECT 10 UNION SELECT 'ten';
SELECT n, tag FROM set_left INTERSECT SELECT n FROM set_right;

-- ORDER BY and LIMIT apply to the whole, unless they are in parentheses.
SELECT n FROM set_left UNION SELECT n FROM set_right ORDER BY 1 DESC NULLS LAST LIMIT 2;
SELECT n FROM set_left UNION ALL SELECT n FROM set_right ORDER BY n LIMIT 3 OFFSET 5;
(SELECT n FROM set_left ORDER BY n LIMIT 1) UNION ALL (SELECT n FROM set_right ORDER BY n LIMIT 1) ORDER BY n;
SELECT n FROM set_left UNION SELECT n FROM set_right ORDER BY -n;
SELECT n FROM set_left UNION SELECT n FROM set_right ORDER BY tag;
SELECT n FROM set_left ORDER BY n UNION SELECT n FROM set_right;

-- As a part of a larger query.
SELECT n FROM (SELECT n FROM set_left UNION ALL SELECT n FROM set_right) AS u WHERE n > 2 ORDER BY n;
SELECT side, count(*) FROM (SELECT 'left' AS side FROM set_left UNION ALL SELECT 'right' FROM set_right) AS u
  GROUP BY side ORDER BY side;
SELECT tag FROM set_right WHERE n IN (SELECT n FROM set_right EXCEPT SELECT n FROM set_left);
SELECT n, EXISTS (SELECT r.tag INTERSECT SELECT tag FROM set_left) AS shared FROM set_right r ORDER BY n, tag;
SELECT max(n) FROM set_left UNION ALL SELECT count(*) FROM set_right ORDER BY 1;
VALUES (4), (5) EXCEPT SELECT n FROM set_right;
WITH one_sided AS ((TABLE set_left EXCEPT TABLE set_right) UNION ALL (TABLE set_right EXCEPT TABLE set_left))
SELECT * FROM one_sided ORDER BY n, tag;
SELECT count(*) FROM (SELECT generate_series(0, 3000, 2) INTERSECT SELECT generate_series(0, 3000, 3)) AS sixes;
INSERT INTO set_empty SELECT * FROM set_left INTERSECT ALL SELECT * FROM set_right;
SELECT * FROM set_empty ORDER BY n;

DROP TABLE set_empty;
DROP TABLE set_right;
DROP TABLE set_left;
