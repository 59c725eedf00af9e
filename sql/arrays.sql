-- Arrays: literals, subscripts, operators and functions.
\pset null (null)

-- Constructors and literals.
SELECT ARRAY[5, 3, 8] AS built, '{5, 3, 8}'::integer[] AS parsed;
SELECT ARRAY[]::integer[] AS empty, ARRAY[5, NULL] AS with_null, NULL::integer[] AS no_array;
SELECT ARRAY[[5, 3], [8, 1]] AS matrix;
SELECT ARRAY[5, 3.5] AS common_type, pg_typeof(ARRAY[5, 3.5]);
SELECT ARRAY(SELECT n * n FROM generate_series(1, 4) AS n ORDER BY n DESC) AS from_query;
SELECT ARRAY[] AS untyped;
SELECT ARRAY[[5, 3], [8]];
SELECT '{5,three}'::integer[];
-- Output quotes the elements that would otherwise read back differently.
SELECT ARRAY['oak', 'red oak', '', 'NULL', NULL, 'a,b', 'say "hi"', 'back\slash'] AS quoted;
SELECT '{ oak , "  elm", null, "null"}'::text[] AS parsed;

-- Subscripts start at one. Outside the bounds an element is NULL, and a slice is cut to fit.
SELECT (ARRAY[5, 3, 8])[1] AS first, (ARRAY[5, 3, 8])[0] AS before, (ARRAY[5, 3, 8])[4] AS after;
SELECT (ARRAY[5, 3, 8, 1])[2:3] AS middle, (ARRAY[5, 3, 8, 1])[:2] AS head, (ARRAY[5, 3, 8, 1])[3:] AS tail;
SELECT (ARRAY[5, 3, 8])[2:9] AS cut, (ARRAY[5, 3, 8])[7:9] AS outside;
SELECT (ARRAY[[5, 3], [8, 1]])[2][1] AS element, (ARRAY[[5, 3], [8, 1]])[2] AS too_few_subscripts;
SELECT (ARRAY[[5, 3], [8, 1]])[1:2][2:2] AS second_column;
SELECT '[0:2]={5,3,8}'::integer[] AS from_zero, ('[0:2]={5,3,8}'::integer[])[0] AS first;

-- Sizes. An empty array has no dimensions.
SELECT array_length(ARRAY[5, 3, 8], 1), cardinality(ARRAY[[5, 3], [8, 1]]);
SELECT array_length('{}'::integer[], 1), cardinality('{}'::integer[]);
SELECT array_dims(ARRAY[[5, 3, 0], [8, 1, 0]]), array_ndims(ARRAY[[5], [8]]);
SELECT array_lower('[4:5]={5,3}'::integer[], 1), array_upper('[4:5]={5,3}'::integer[], 1);

-- Comparison is element by element, and here NULL equals NULL.
SELECT ARRAY[5, 3] = ARRAY[5, 3] AS same, ARRAY[5, 3] = ARRAY[3, 5] AS reordered;
SELECT ARRAY[5, 3] < ARRAY[5, 4] AS by_element, ARRAY[5] < ARRAY[5, 0] AS by_length;
SELECT ARRAY[5, NULL] = ARRAY[5, NULL] AS with_nulls;
SELECT ARRAY[5, 3, 8] @> ARRAY[8, 5, 5] AS contains, '{}' <@ ARRAY[5] AS empty_is_contained;
SELECT ARRAY[5, 3] && ARRAY[3, 9] AS overlap, ARRAY[5, NULL] @> ARRAY[NULL::integer] AS null_is_not_found;

-- ANY and ALL.
SELECT 3 = ANY (ARRAY[5, 3]) AS found, 9 > ALL (ARRAY[5, 3]) AS above_all;
SELECT 3 = ANY ('{}'::integer[]) AS any_of_none, 3 = ALL ('{}'::integer[]) AS all_of_none;
SELECT 3 = ANY (ARRAY[5, NULL]) AS unknown, 3 = ALL (ARRAY[5, NULL]) AS decided;
SELECT 'oak' LIKE ANY (ARRAY['e%', 'o%']) AS any_pattern;

-- Making one array from another.
SELECT ARRAY[5, 3] || ARRAY[8] AS arrays, ARRAY[5, 3] || 8 AS appended, 8 || ARRAY[5, 3] AS prepended;
SELECT ARRAY[5] || NULL::integer[] AS null_array, array_append(ARRAY[5], NULL) AS null_element;
SELECT array_cat(ARRAY[[5, 3]], ARRAY[8, 1]) AS new_row;
SELECT ARRAY[[5, 3]] || ARRAY[8, 1, 0];
SELECT array_remove(ARRAY[5, 3, 5], 5), array_remove(ARRAY[5, NULL], NULL);
SELECT array_replace(ARRAY[5, 3, 5], 5, 0), trim_array(ARRAY[5, 3, 8], 1);
SELECT array_position(ARRAY[5, 3, 5], 3), array_position(ARRAY[5], 9), array_positions(ARRAY[5, 3, 5], 5);
SELECT array_fill('x'::text, ARRAY[2, 3]);
SELECT ARRAY[5.4, 3.5]::integer[] AS cast_elements;

-- To and from text and rows.
SELECT array_to_string(ARRAY[5, NULL, 8], '-') AS skipped, array_to_string(ARRAY[5, NULL, 8], '-', '?') AS shown;
SELECT string_to_array('oak,,elm', ',') AS split, string_to_array('oak', NULL) AS letters;
SELECT tree, place FROM unnest(ARRAY['oak', 'elm', NULL]) WITH ORDINALITY AS u (tree, place) ORDER BY place;
SELECT n, tree FROM unnest(ARRAY[1, 2, 3], ARRAY['oak', 'elm']) AS u (n, tree) ORDER BY n;
SELECT n FROM unnest(ARRAY[[5, 3], [8, 1]]) AS n ORDER BY n;
SELECT i FROM generate_subscripts('[4:5]={5,3}'::integer[], 1) AS i ORDER BY i;

-- Stored values.
CREATE TABLE array_plots (id integer, trees text[], heights integer[]);
INSERT INTO array_plots VALUES (1, '{oak,elm}', '{20,15}'), (2, ARRAY['ash'], ARRAY[9]), (3, '{}', NULL);
SELECT id, trees, heights FROM array_plots ORDER BY id;
SELECT id FROM array_plots WHERE 'elm' = ANY (trees);
SELECT id, tree FROM array_plots, unnest(trees) AS tree ORDER BY id, tree;
SELECT heights FROM array_plots ORDER BY heights;
SELECT array_agg(heights[1] ORDER BY id) FROM array_plots;
SELECT array_agg(heights) FROM array_plots WHERE id < 3;
-- Assigning past the end fills the gap with NULL.
UPDATE array_plots SET heights[2] = 16, trees = trees || 'yew'::text WHERE id = 1;
UPDATE array_plots SET heights[4] = 2 WHERE id = 2;
UPDATE array_plots SET heights[3] = 7 WHERE id = 3;
SELECT id, trees, heights FROM array_plots ORDER BY id;
UPDATE array_plots SET trees[1:2] = '{fir,box}' WHERE id = 1;
SELECT trees FROM array_plots WHERE id = 1;
INSERT INTO array_plots (id, heights) VALUES (4, ARRAY['tall']);

DROP TABLE array_plots;
