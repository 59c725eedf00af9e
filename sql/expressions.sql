-- Expressions: precedence, NULL, conditionals, comparisons, casts and column names. No tables.
\pset null (null)

-- Multiplication binds tighter than addition, and unary minus tighter than both and than ^.
SELECT 2 + 3 * 4 AS plain, (2 + 3) * 4 AS grouped;
SELECT 20 - 6 - 4 AS difference, 100 / 10 / 5 AS quotient;
SELECT 17 % 5 * 2 AS left_to_right;
SELECT -3 ^ 2 AS negated_first;
SELECT 2 ^ 3 ^ 2 AS left_associative;
SELECT 7 - -2 AS double_negative, 7 * +2 AS unary_plus;
SELECT 'total ' || 4 + 5 AS sum_first;
SELECT 1 << 2 + 1 AS sum_first;
SELECT 3 + 4 > 6 AND 2 * 2 = 4 AS comparisons_first;
SELECT 5 = 6 IS FALSE AS equality_first;
-- Comparisons do not chain.
SELECT 3 < 4 < 5;

-- NULL spreads through operators.
SELECT 8 + NULL AS sum, 8 * NULL::integer AS product, 'ab' || NULL AS joined;
SELECT NULL::integer = NULL::integer AS equal, NULL::integer <> 8 AS unequal;
SELECT NULL::text IS NULL AS missing, '' IS NULL AS empty, 0 IS NOT NULL AS zero;
SELECT 8 IS DISTINCT FROM NULL AS one_null, NULL IS DISTINCT FROM NULL AS two_nulls;
SELECT 8 IS NOT DISTINCT FROM 8 AS same, 8 IS NOT DISTINCT FROM 9 AS different;
SELECT num_nulls(8, NULL, 'x', NULL) AS nulls, num_nonnulls(8, NULL, 'x') AS others;

-- CASE takes the first true branch, and gives NULL when there is none.
SELECT CASE WHEN 3 > 4 THEN 'first' WHEN 4 > 3 THEN 'second' WHEN true THEN 'third' END AS branch;
SELECT CASE WHEN 3 > 4 THEN 'never' END AS no_else;
SELECT CASE 2 + 1 WHEN 2 THEN 'two' WHEN 3 THEN 'three' ELSE 'many' END AS simple;
SELECT CASE NULL::integer WHEN NULL THEN 'matched' ELSE 'NULL equals nothing' END AS simple;
SELECT CASE WHEN NULL THEN 'true' ELSE 'not true' END AS unknown_condition;
SELECT n, CASE WHEN n = 0 THEN NULL ELSE 12 / n END AS guarded
  FROM (VALUES (0), (3), (5)) AS v (n) ORDER BY n;
SELECT pg_typeof(CASE WHEN true THEN 4 ELSE 4.5 END) AS common_type;
SELECT CASE WHEN true THEN 4 ELSE false END;

-- COALESCE, NULLIF, GREATEST and LEAST.
SELECT coalesce(NULL, NULL, 'third', 'fourth');
SELECT coalesce(NULL::integer, NULL) AS all_null;
SELECT coalesce(n, 1 / (n - 6)) AS stops_early FROM (VALUES (6), (6)) AS v (n);
SELECT nullif(6, 6) AS same, nullif(6, 7) AS different, nullif(6, NULL) AS with_null;
SELECT greatest(3, 11, 7), least(3, 11, 7);
SELECT greatest(3, NULL, 7) AS skips_null, least(NULL::integer, NULL) AS all_null;
SELECT greatest(2, 2.5) AS mixed, least('pear', 'fig') AS word;

-- BETWEEN includes both ends.
SELECT 4 BETWEEN 4 AND 9 AS low_end, 9 BETWEEN 4 AND 9 AS high_end, 10 BETWEEN 4 AND 9 AS past;
SELECT 6 BETWEEN 9 AND 4 AS reversed, 6 BETWEEN SYMMETRIC 9 AND 4 AS either_way;
SELECT 3 NOT BETWEEN 4 AND 9 AS outside;
SELECT 6 BETWEEN 4 AND NULL AS unknown, 3 BETWEEN 4 AND NULL AS decided;

-- A NULL in a list leaves a miss unknown.
SELECT 4 IN (2, 4, 6) AS hit, 5 IN (2, 4, 6) AS miss;
SELECT 4 IN (4, NULL) AS hit, 5 IN (4, NULL) AS miss;
SELECT 4 NOT IN (4, NULL) AS hit, 5 NOT IN (4, NULL) AS miss;
SELECT 'fig' IN ('pear', 'fig') AS words, 2 IN (1.5, 2.0) AS mixed_numbers;

-- Rows compare field by field, from the left.
SELECT (1, 'b') < (1, 'c') AS second_decides, (2, 'a') < (1, 'z') AS first_decides;
SELECT (1, NULL::integer) = (1, 5) AS unknown, (1, NULL::integer) = (2, 5) AS decided;
SELECT (1, NULL::integer) < (2, 0) AS decided_before_null;
SELECT (3, 4) IN ((1, 2), (3, 4)) AS listed;
SELECT ROW(7, NULL) IS NULL AS all_null, ROW(7, NULL) IS NOT NULL AS none_null;
SELECT ROW(7, 'two words', NULL, '') AS quoted_fields;
SELECT (7, 8) = (7, 8, 9);

-- Three ways to write a cast.
SELECT CAST('41' AS integer) + 1 AS standard, '41'::integer + 1 AS short, integer '41' + 1 AS literal;
SELECT 41::text || '!' AS to_text, '4.50'::numeric::text AS round_trip;
SELECT '41' + 1 AS literal_takes_the_other_type;
SELECT '41'::text + 1;
SELECT CAST(true AS date);

-- A literal gets the smallest usual type that holds it.
SELECT pg_typeof(41) AS small, pg_typeof(41000000000) AS large, pg_typeof(41000000000000000000) AS huge;
SELECT pg_typeof(4.1) AS fraction, pg_typeof(4e1) AS exponent, pg_typeof(4.1 + 1::real) AS mixed;

-- Quoting.
SELECT 'it''s' AS doubled, E'it\'s' AS escaped, $$it's$$ AS dollars, $tag$a $$ b$tag$ AS tagged;
SELECT 'back\slash' AS standard, E'\x41\102\u0043' AS codes;
SELECT 'split '
       'literal' AS continued;
SELECT 6 /* a /* nested */ comment */ * 7 AS product;

-- A column without an alias is named after what it shows.
SELECT 6 * 7, abs(-42), '42'::bigint, CASE WHEN true THEN 42 END, (SELECT 42 AS inner_name);
SELECT 1 AS Folded, 2 AS "Kept As Is", 3 AS select, 4 bare;
SELECT 1 AS twin, 2 AS twin;
