-- Aggregate functions, GROUP BY, HAVING and grouping sets.
\pset null (null)

CREATE TABLE agg_sales (id integer, shop text, item text, units integer, price numeric(5, 2));
INSERT INTO agg_sales VALUES
  (1, 'east', 'tea', 4, 2.50), (2, 'east', 'tea', 6, 2.75), (3, 'east', 'jam', 1, 4.00),
  (4, 'west', 'tea', 4, 2.50), (5, 'west', 'jam', NULL, 4.25), (6, NULL, 'oil', 9, 7.10),
  (7, NULL, 'oil', NULL, NULL);

-- Aggregates skip NULL; count(*) counts rows.
SELECT count(*), count(units), count(shop), count(NULL) FROM agg_sales;
SELECT sum(units), min(units), max(units) FROM agg_sales;
SELECT avg(units), avg(price), avg(units::float8) FROM agg_sales;
SELECT min(item), max(item) FROM agg_sales;
SELECT sum(units * price) AS takings, max(price) - min(price) AS spread FROM agg_sales;
SELECT sum(units + id) AS by_row, sum(units) + sum(id) AS by_column FROM agg_sales;
SELECT pg_typeof(count(*)) AS count, pg_typeof(avg(units)) AS avg, pg_typeof(max(units)) AS max FROM agg_sales;
SELECT bit_and(units), bit_or(units), bit_xor(units) FROM agg_sales;

-- No input gives one row without GROUP BY, and none with it.
SELECT count(*), sum(units), max(item), array_agg(id) FROM agg_sales WHERE false;
SELECT shop, count(*) FROM agg_sales WHERE false GROUP BY shop;
SELECT count(units), sum(units), avg(units) FROM agg_sales WHERE units IS NULL;
SELECT count(*) AS without_a_table;

-- DISTINCT, FILTER and ORDER BY within a call.
SELECT count(DISTINCT units), sum(DISTINCT units), count(DISTINCT shop) FROM agg_sales;
SELECT count(DISTINCT (shop, item)) AS pairs FROM agg_sales;
SELECT count(*) FILTER (WHERE item = 'tea') AS teas, sum(units) FILTER (WHERE id > 9) AS none FROM agg_sales;
SELECT string_agg(shop, '/' ORDER BY id DESC) FROM agg_sales;
SELECT string_agg(DISTINCT item, ', ' ORDER BY item) FROM agg_sales;
SELECT array_agg(units ORDER BY units DESC NULLS LAST) AS keeps_nulls FROM agg_sales;

-- GROUP BY puts the NULLs in one group.
SELECT shop, count(*), sum(units) FROM agg_sales GROUP BY shop ORDER BY shop;
SELECT shop, item, sum(units) FROM agg_sales GROUP BY shop, item ORDER BY shop, item;
SELECT item FROM agg_sales GROUP BY item ORDER BY item;
SELECT count(*) FROM agg_sales GROUP BY item ORDER BY item;
SELECT units % 2 AS odd, count(*) FROM agg_sales GROUP BY units % 2 ORDER BY odd;
SELECT price > 3 AS dear, count(*) FROM agg_sales GROUP BY dear ORDER BY dear;
SELECT upper(item), max(id) FROM agg_sales GROUP BY 1 ORDER BY 2;
SELECT item || '!' AS from_the_key, count(DISTINCT shop) FROM agg_sales GROUP BY item ORDER BY item;
SELECT item FROM agg_sales GROUP BY item ORDER BY sum(units) DESC LIMIT 2;
SELECT DISTINCT count(*) FROM agg_sales GROUP BY shop ORDER BY 1;
SELECT n % 3 AS class, count(*), sum(n) FROM generate_series(1, 10000) AS n GROUP BY 1 ORDER BY 1;

-- HAVING filters groups, after WHERE has filtered rows.
SELECT item, sum(units) FROM agg_sales GROUP BY item HAVING sum(units) > 5 ORDER BY item;
SELECT item FROM agg_sales WHERE units > 1 GROUP BY item HAVING count(*) = 1;
SELECT shop FROM agg_sales GROUP BY shop HAVING shop <> 'east';
SELECT count(*) FROM agg_sales HAVING min(id) = 1;
SELECT count(*) FROM agg_sales HAVING min(id) = 2;

-- Statistics.
SELECT round(var_samp(units), 6) AS sample, round(var_pop(units), 6) AS population FROM agg_sales;
SELECT round(stddev(units), 6) AS deviation FROM agg_sales;
SELECT var_samp(units) AS sample, var_pop(units) AS population FROM agg_sales WHERE id = 1;
SELECT round(corr(units, id)::numeric, 6) AS correlation, regr_count(units, id) FROM agg_sales;
SELECT round(regr_slope(2 * id + 1, id)::numeric, 6) AS slope FROM agg_sales;

-- Ordered-set aggregates.
SELECT percentile_cont(0.25) WITHIN GROUP (ORDER BY id), percentile_disc(0.25) WITHIN GROUP (ORDER BY id) FROM agg_sales;
SELECT percentile_disc(ARRAY[0, 0.5, 1]) WITHIN GROUP (ORDER BY units) FROM agg_sales;
SELECT mode() WITHIN GROUP (ORDER BY item) FROM agg_sales;
SELECT rank(5) WITHIN GROUP (ORDER BY units), dense_rank(5) WITHIN GROUP (ORDER BY units) FROM agg_sales;

-- Grouping sets. GROUPING() tells a subtotal's NULL from a stored one.
SELECT shop, grouping(shop), sum(units) FROM agg_sales GROUP BY ROLLUP (shop) ORDER BY 2, 1;
SELECT shop, item, grouping(shop, item) AS level, count(*) FROM agg_sales WHERE shop IS NOT NULL
  GROUP BY CUBE (shop, item) ORDER BY level, shop, item;
SELECT shop, item, count(*) FROM agg_sales GROUP BY GROUPING SETS ((shop), (item)) ORDER BY item, shop;
SELECT shop, item, count(*) FROM agg_sales GROUP BY shop, ROLLUP (item) HAVING count(*) > 1 ORDER BY shop, item;
SELECT item, count(*) FROM agg_sales WHERE false GROUP BY ROLLUP (item);

-- Grouping by a primary key makes the other columns available.
CREATE TABLE agg_shops (shop text PRIMARY KEY, town text);
INSERT INTO agg_shops VALUES ('east', 'dover'), ('west', 'truro');
SELECT town, count(*) FROM agg_shops s JOIN agg_sales USING (shop) GROUP BY s.shop ORDER BY town;
DROP TABLE agg_shops;

-- Misplaced aggregates and ungrouped columns.
SELECT shop, count(*) FROM agg_sales;
SELECT item FROM agg_sales GROUP BY shop;
SELECT id FROM agg_sales WHERE units = max(units);
SELECT max(count(*)) FROM agg_sales GROUP BY shop;
SELECT count(*) FROM agg_sales GROUP BY 1;
SELECT sum(item) FROM agg_sales;

DROP TABLE agg_sales;
