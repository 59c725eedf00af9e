-- The boolean type and three-valued logic.
\pset null (null)

-- Input accepts several spellings, in any letter case, and prefixes that are not ambiguous.
SELECT TRUE AS keyword, FALSE AS other_keyword;
SELECT 'true'::boolean AS word, 'false'::boolean AS other_word;
SELECT 'yes'::boolean AS yes, 'no'::boolean AS no;
SELECT 'on'::boolean AS switched_on, 'off'::boolean AS switched_off;
SELECT '1'::boolean AS one, '0'::boolean AS zero;
SELECT 'tRu'::boolean AS prefix, 'FA'::boolean AS other_prefix;
SELECT '  yes  '::boolean AS padded;
SELECT 'o'::boolean AS ambiguous;
SELECT 'maybe'::boolean;
SELECT '2'::boolean AS two;
SELECT ''::boolean AS empty;

-- Casts.
SELECT true::text AS spelled, false::varchar AS other_spelled;
SELECT true::integer AS one, false::integer AS zero;
SELECT 0::boolean AS zero, 7::boolean AS positive, (-7)::boolean AS negative;
SELECT 'is ' || true AS concatenated;
SELECT 1.5::boolean;
SELECT 7::bigint::boolean;

-- False sorts before true.
SELECT false < true AS less, true <= true AS at_most, false >= true AS at_least;
SELECT true = true AS equal, true <> false AS unequal, true != true AS other_spelling;
SELECT greatest(false, true), least(false, true);
SELECT true = 1;

-- NOT binds tighter than AND, and AND tighter than OR.
SELECT true OR true AND false AS and_first, (true OR true) AND false AS grouped;
SELECT NOT false AND false AS not_first, NOT (false AND false) AS grouped;
SELECT NOT 3 = 4 AS comparison_first;
SELECT NOT NOT true AS twice;

-- Unknown gives way only to a value that decides the answer.
SELECT NULL AND false AS decided, NULL AND true AS undecided;
SELECT NULL OR true AS decided, NULL OR false AS undecided;
SELECT NOT NULL::boolean AS undecided;

-- Numbers are not truth values.
SELECT 1 AND true;
SELECT NOT 0;
SELECT 'unreached' WHERE 1;

-- The same rules on stored values.
CREATE TABLE bool_states (id integer, state boolean);
INSERT INTO bool_states VALUES (1, true), (2, false), (3, NULL);
SELECT a.state AS a, b.state AS b, a.state AND b.state AS conjunction, a.state OR b.state AS disjunction
  FROM bool_states a, bool_states b ORDER BY a.id, b.id;
SELECT a.state AS a, b.state AS b, a.state = b.state AS equal, a.state IS DISTINCT FROM b.state AS differ
  FROM bool_states a, bool_states b ORDER BY a.id, b.id;
SELECT state, state IS TRUE AS is_true, state IS NOT TRUE AS not_true FROM bool_states ORDER BY id;
SELECT state, state IS FALSE AS is_false, state IS NOT FALSE AS not_false FROM bool_states ORDER BY id;
SELECT state, state IS UNKNOWN AS unknown, state IS NOT UNKNOWN AS known FROM bool_states ORDER BY id;

-- WHERE keeps only what is true.
SELECT id FROM bool_states WHERE state ORDER BY id;
SELECT id FROM bool_states WHERE NOT state ORDER BY id;
SELECT id FROM bool_states WHERE state OR NOT state ORDER BY id;
SELECT id FROM bool_states WHERE state IS NOT TRUE ORDER BY id;
SELECT id FROM bool_states WHERE state = 'no' ORDER BY id;
SELECT id FROM bool_states WHERE state = NULL ORDER BY id;
SELECT id FROM bool_states WHERE coalesce(state, true) ORDER BY id;

-- Sorting and aggregates.
SELECT state FROM bool_states ORDER BY state;
SELECT state FROM bool_states ORDER BY state DESC;
SELECT bool_and(state), bool_or(state), every(state) FROM bool_states;
SELECT bool_and(state) AS ignores_null FROM bool_states WHERE id <> 2;
SELECT bool_and(state), bool_or(state) FROM bool_states WHERE id > 3;
SELECT sum(state::integer) AS true_ones, count(state) AS known FROM bool_states;
SELECT count(*) FILTER (WHERE state) AS true_ones, count(*) FILTER (WHERE NOT state) AS false_ones FROM bool_states;
SELECT array_agg(state ORDER BY id) FROM bool_states;
SELECT sum(state) FROM bool_states;

-- Assignment takes text literals and comparisons, but no number.
INSERT INTO bool_states VALUES (4, 'off');
INSERT INTO bool_states VALUES (5, 2 > 1);
INSERT INTO bool_states VALUES (6, 1);
UPDATE bool_states SET state = NOT state;
SELECT id, state FROM bool_states ORDER BY id;
SELECT state, count(*) FROM bool_states GROUP BY state ORDER BY state;

DROP TABLE bool_states;
