CREATE TABLE pair (n int, word text);
COPY pair FROM STDIN; SELECT count(*) FROM pair;
1	one
2	\N
\.
\echo :ROW_COUNT
\set QUIET off
COPY pair FROM STDIN \; COPY pair (word) FROM STDIN CSV;
3	three
\.
"a

b"
\.
COPY pair FROM STDIN;
x	refused by the type
4	four
\.
\echo :ERROR :SQLSTATE
\errverbose
COPY absent FROM STDIN;
SELECT 'data or SQL, by version';
\.
\copy absent from stdin
SELECT 'data or SQL, by version';
\.
COPY pair TO STDOUT;
\echo :ROW_COUNT
COPY pair TO STDOUT \g pairs.txt
\echo :ROW_COUNT
COPY pair TO STDOUT \g no/such/folder
COPY (SELECT 6 / (3 - n) FROM generate_series(1, 4) n) TO STDOUT;
\echo :ERROR [:SQLSTATE] :LAST_ERROR_MESSAGE
\errverbose
\copy (SELECT 6 / (3 - n) FROM generate_series(1, 4) n) TO 'part.txt'
\echo :ERROR [:SQLSTATE]
\copy pair to stdout csv header
\COPY public.pair(n,"word") TO 'it''s.csv' WITH (FORMAT csv);
\copy pair from 'it''s.csv' csv
\copy pair from pairs.txt;
\copy pair from stdin
5	five
\.
\copy pair from pstdin
6	six
\.
\copy (select  E'a\')',  ')' ,")" from (select 1 as ")") s) to pstdout
\copy (select n,unknown||'x' from pair) to stdout
\copy public . pair ( n,word ) to stdout  nonsense
\copy binary pair to pair.bin
\copy pair from pair.bin (format binary)
\copy pair (n) to program 'sort -u | head -3'
\copy pair (n) from program 'echo 7; echo complaint >&2'
\copy pair (n) from program 'echo 8; exit 3'
\copy pair (n) to program 'cat >/dev/null; exit 127'
\copy pair from program unquoted
\copy pair from absent.txt
\copy pair from .
\copy pair to ./no//such/../folder/x
\copy
\copy pair
\copy pair sideways x
\copy pair from
\copy (select 1
\! printf '9\n\\.\n10\n' > marked.txt
\copy pair (n) from marked.txt
\o out.txt
COPY (SELECT 1) TO STDOUT;
\copy (SELECT 2) to stdout
\copy (SELECT 3) to pstdout
\o
\! cat out.txt
CREATE FUNCTION noisy(n int) RETURNS int LANGUAGE plpgsql
  AS $$ BEGIN RAISE NOTICE 'row %', n; RETURN n; END $$;
COPY (SELECT noisy(n) FROM generate_series(1, 2) n) TO STDOUT;
SELECT count(*), sum(n) FROM pair;
COPY pair FROM STDIN; SELECT max(n) FROM pair;
11	the file ends the data
