-- Queries on one table: projection, filters, ORDER BY, LIMIT, DISTINCT and VALUES.
\pset null (null)

CREATE TABLE sel_peaks (id integer, name text, region text, height integer);
INSERT INTO sel_peaks VALUES
  (1, 'anvil', 'north', 1200), (2, 'beacon', 'south', 950), (3, 'crown', 'north', 1480),
  (4, 'dome', 'east', 950), (5, 'eagle', NULL, 2010), (6, 'fang', 'south', NULL);

-- Projection and aliases.
SELECT * FROM sel_peaks ORDER BY id;
SELECT height, name, height FROM sel_peaks WHERE id = 1;
SELECT p.*, p.height / 100 AS hundreds FROM sel_peaks AS p WHERE p.id = 2;
SELECT number, label, region FROM sel_peaks AS p (number, label) WHERE number = 3;
SELECT p AS whole_row FROM sel_peaks AS p WHERE id = 5;
SELECT NAME, "name" FROM Sel_Peaks WHERE ID = 1;
SELECT FROM sel_peaks;
SELECT sel_peaks.name FROM sel_peaks AS p;

-- Filters. A row whose condition is unknown is left out.
SELECT name FROM sel_peaks WHERE height > 1000 ORDER BY name;
SELECT name FROM sel_peaks WHERE NOT height > 1000 ORDER BY name;
SELECT name FROM sel_peaks WHERE region <> 'north' ORDER BY name;
SELECT name FROM sel_peaks WHERE region IS DISTINCT FROM 'north' ORDER BY name;
SELECT name FROM sel_peaks WHERE region IS NULL OR height IS NULL ORDER BY name;
SELECT name FROM sel_peaks WHERE region = 'east' OR region = 'north' AND height > 1300 ORDER BY name;
SELECT name FROM sel_peaks WHERE (height, id) > (950, 2) ORDER BY name;
SELECT name FROM sel_peaks WHERE false;
SELECT 'no table' AS source WHERE 2 > 1;
-- WHERE cannot see an output column's alias.
SELECT height * 2 AS doubled FROM sel_peaks WHERE doubled > 0;

-- NULL sorts as if it were the largest value.
SELECT name, height FROM sel_peaks ORDER BY height, name;
SELECT name, height FROM sel_peaks ORDER BY height DESC, name DESC;
SELECT name, height FROM sel_peaks ORDER BY height NULLS FIRST, name;
SELECT name, region FROM sel_peaks ORDER BY region DESC NULLS LAST, id;

-- A sort key may be a position, an alias, an expression or a column that is not shown.
SELECT region, name FROM sel_peaks ORDER BY 1, 2 DESC;
SELECT name, -id AS reversed FROM sel_peaks ORDER BY reversed;
SELECT name FROM sel_peaks ORDER BY length(name), name;
SELECT name FROM sel_peaks ORDER BY region = 'south' DESC, id;
SELECT name FROM sel_peaks ORDER BY id USING >;
-- A bare name means the output column; within an expression it means the input.
SELECT -id AS id FROM sel_peaks ORDER BY id;
SELECT -id AS id FROM sel_peaks ORDER BY id + 0;
SELECT name FROM sel_peaks ORDER BY 2;
SELECT name AS label, region AS label FROM sel_peaks ORDER BY label;

-- LIMIT, OFFSET and FETCH.
SELECT name FROM sel_peaks ORDER BY id LIMIT 2;
SELECT name FROM sel_peaks ORDER BY id LIMIT 2 OFFSET 3;
SELECT name FROM sel_peaks ORDER BY id OFFSET 5;
SELECT name FROM sel_peaks ORDER BY id OFFSET 50;
SELECT name FROM sel_peaks ORDER BY id LIMIT 0;
SELECT name FROM sel_peaks ORDER BY id LIMIT NULL OFFSET 4;
SELECT name FROM sel_peaks ORDER BY id LIMIT ALL OFFSET 2 + 2;
SELECT name FROM sel_peaks ORDER BY id OFFSET 1 ROW FETCH NEXT 2 ROWS ONLY;
SELECT height FROM sel_peaks ORDER BY height FETCH FIRST 1 ROW WITH TIES;
SELECT name FROM sel_peaks LIMIT -1;
SELECT name FROM sel_peaks OFFSET -1;

-- DISTINCT takes NULLs for equal.
SELECT DISTINCT region FROM sel_peaks ORDER BY region;
SELECT DISTINCT height < 1000 AS low, region = 'north' AS northern FROM sel_peaks ORDER BY 1, 2;
SELECT DISTINCT height FROM sel_peaks ORDER BY height LIMIT 2;
SELECT ALL height FROM sel_peaks ORDER BY height LIMIT 2;
SELECT DISTINCT region FROM sel_peaks ORDER BY height;
-- DISTINCT ON keeps the first row of each group.
SELECT DISTINCT ON (region) region, name FROM sel_peaks ORDER BY region, height DESC NULLS LAST;
SELECT DISTINCT ON (region) name FROM sel_peaks ORDER BY height;

-- VALUES and TABLE are queries too.
VALUES (2, 'ridge'), (1, 'gully') ORDER BY 1;
VALUES (1), (2.5), (NULL) ORDER BY column1 DESC LIMIT 2;
VALUES (1, 'gully'), (2);
TABLE sel_peaks ORDER BY id LIMIT 1;

-- A set-returning function in the select list multiplies rows; several run in step.
SELECT name, generate_series(1, id) AS n FROM sel_peaks WHERE id < 3 ORDER BY name, n;
SELECT generate_series(1, 3) AS longer, generate_series(8, 9) AS shorter ORDER BY longer;

-- Prepared statements.
PREPARE sel_above (integer) AS SELECT name FROM sel_peaks WHERE height > $1 ORDER BY name;
EXECUTE sel_above (1400);
EXECUTE sel_above (NULL);
EXECUTE sel_above (1, 2);
DEALLOCATE sel_above;
EXECUTE sel_above (1400);

DROP TABLE sel_peaks;
