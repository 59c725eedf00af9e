-- Character types, string functions and pattern matching. Needs a UTF8 database, in any locale.
\pset null (null)

-- Concatenation.
SELECT 'north' || '-' || 'west' AS joined, 'gate ' || 12 AS with_number;
SELECT concat('north', NULL, 12, true) AS skips_null;
SELECT concat_ws('/', 'north', NULL, '', 'west') AS keeps_empty;

-- Positions count characters, from one.
SELECT length('harbour'), length(''), length(NULL::text);
SELECT length('größe') AS characters, octet_length('größe') AS bytes, length('東京') AS wide;
SELECT substring('harbour' FROM 2 FOR 3) AS middle, substring('harbour' FROM 5) AS tail;
SELECT substr('harbour', -1, 4) AS before_start, substr('harbour', 20) AS past_end, substr('größe', 3, 2);
SELECT substr('harbour', 2, -1);
SELECT left('harbour', 3), right('harbour', 3), left('harbour', -3), right('harbour', -3);
SELECT position('r' IN 'harbour') AS first, strpos('harbour', 'z') AS absent, strpos('harbour', '') AS empty;
SELECT starts_with('harbour', 'har');

-- Changing text.
SELECT upper('Old Mill 7'), lower('Old Mill 7'), initcap('old MILL-lane');
SELECT '[' || trim('  mill  ') || ']' AS both_ends, '[' || ltrim('  mill  ') || ']' AS start_only;
SELECT trim(TRAILING '0' FROM '0100'), btrim('-=mill=-', '=-');
SELECT lpad('7', 3, '0'), rpad('ab', 7, '.-'), lpad('harbour', 3) AS cut;
SELECT replace('banana', 'an', 'AN'), replace('banana', '', 'x') AS unchanged;
SELECT translate('2024/06/01', '/0', '-') AS maps_and_drops;
SELECT overlay('harbour' PLACING '**' FROM 2 FOR 4);
SELECT repeat('na', 3), repeat('na', -1) AS none, reverse('größe');
SELECT split_part('a:b:c', ':', 2) AS second, split_part('a:b:c', ':', -1) AS last, split_part('a', ':', 2) AS absent;
SELECT ascii('M'), chr(77), ascii('€'), chr(8364);
SELECT chr(0) AS zero_byte;

-- Quoting and format().
SELECT quote_ident('mill') AS plain, quote_ident('Mill') AS capital, quote_ident('table') AS keyword;
SELECT quote_literal('miller''s'), quote_nullable(NULL::text);
SELECT format('%s has %L in %I', 'mill', 'o''clock', 'Old Town');
SELECT format('[%5s] [%-5s] %2$s 100%%', 'ab', 'cd');
SELECT format('%s and %s', 'only one');

-- Bytes and digests.
SELECT md5('harbour');
SELECT convert_to('größe', 'UTF8') AS bytes, convert_from('\x6d696c6c', 'UTF8') AS characters;
SELECT encode('harbour', 'base64'), encode('harbour', 'hex'), decode('bWlsbA==', 'base64');
SELECT convert_from('\x6dff', 'UTF8');

-- LIKE matches the whole string.
SELECT 'harbour' LIKE 'har%' AS prefix, 'harbour' LIKE 'har' AS part, 'harbour' LIKE '_arb%r' AS mixed;
SELECT 'Harbour' LIKE 'h%' AS exact_case, 'Harbour' ILIKE 'h%' AS any_case, 'mill' NOT LIKE '%z%' AS negated;
SELECT '50%' LIKE '50\%' AS backslash, '50x' LIKE '50!%' ESCAPE '!' AS chosen_escape;
SELECT '' LIKE '%' AS empty, 'ö' LIKE '_' AS one_character, 'mill' LIKE NULL AS unknown;
SELECT 'mill' SIMILAR TO '(m|h)il+' AS whole, 'miller' SIMILAR TO '(m|h)il+' AS part;

-- A regular expression matches anywhere.
SELECT 'gate 12' ~ '\d+' AS anywhere, 'gate 12' ~ '^\d+$' AS anchored;
SELECT 'Gate' ~* '^gate$' AS any_case, 'gate' !~ '[0-9]' AS negated;
SELECT substring('gate 12, row 7' FROM 'row (\d+)') AS captured;
SELECT regexp_match('gate 12', '([a-z]+) (\d+)'), regexp_match('gate', '\d') AS no_match;
SELECT regexp_replace('a1b22', '\d+', '#') AS first, regexp_replace('a1b22', '(\d+)', '<\1>', 'g') AS every;
SELECT regexp_replace('<a><b>', '<.*?>', '') AS lazy;
SELECT regexp_split_to_array('north,  west,east', ',\s*');
SELECT regexp_count('banana', 'an'), regexp_substr('a1b22', '\d+', 1, 2);
SELECT m[1] AS digits FROM regexp_matches('a1b22c333', '(\d{2,})', 'g') AS m ORDER BY 1;
SELECT 'noon' ~ '^(.)(.)\2\1$' AS back_references, 'gateway' ~ '\mgate\M' AS whole_word;
SELECT 'gate' ~ '(ga';

-- Comparison by code point.
SELECT 'Zebra' < 'ant' COLLATE "C" AS capitals_first, 'mill' < 'miller' AS prefix_first;
SELECT 'mill' = 'mill ' AS text_keeps_spaces, 'mill'::char(6) = 'mill '::char(5) AS char_ignores_them;

-- A cast cuts text to length; storing it is an error, unless only spaces are lost.
SELECT 'harbour'::varchar(4) AS cut, 'harbour'::char AS single;
CREATE TABLE text_codes (id integer, fixed char(4), bounded varchar(4), free text);
INSERT INTO text_codes VALUES (1, 'ab', 'ab', 'ab'), (2, 'abcd  ', 'abc   ', 'abcd  '), (3, '', '', '');
INSERT INTO text_codes (id, fixed) VALUES (4, 'abcde');
INSERT INTO text_codes (id, bounded) VALUES (5, 'abcde');
INSERT INTO text_codes VALUES (6, 'öäüß', 'öäüß', E'two\nlines');
SELECT id, fixed, bounded, free FROM text_codes ORDER BY id;
SELECT id, length(fixed), octet_length(fixed), length(bounded) FROM text_codes ORDER BY id;
SELECT fixed || '|' AS loses_padding, bounded || '|' AS keeps_spaces FROM text_codes ORDER BY id;
SELECT id FROM text_codes WHERE free = '' AND free IS NOT NULL;
SELECT id FROM text_codes ORDER BY free COLLATE "C" DESC;

DROP TABLE text_codes;
