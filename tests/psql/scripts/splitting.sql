-- Where statements end, and what the server is sent.
\set ECHO queries
SELECT 'a;b' AS "c;d", $$e;f$$, $tag$ $$; $tag$ AS g$h$;   SELECT 2; -- done
  /* kept; /* nested; */ still; */

SELECT

  'two

lines', missing;
SELECT (1;
2);
SELECT 1); SELECT E'it\'s;', U&'\0041;', B'10', 'a\';
SELECT E'one'
'two\';
CREATE OR REPLACE FUNCTION sign_of(n int) RETURNS int BEGIN ATOMIC
  SELECT CASE WHEN n > 0 THEN 1 END;
  SELECT (SELECT 1 AS begin);
END; SELECT sign_of(1);
BEGIN; END;
SELECT 1 \; SELECT 2\; SELECT (ARRAY[1,2])[1\:2];
SET standard_conforming_strings = off; SELECT 'a\';
SET escape_string_warning = off;
SELECT 'a\';b';
RESET standard_conforming_strings;
SELECT 1,
\echo between
 oops;
SELECT 3 \bogus x \\ SELECT 4;
;
\g
\
\.
\echo one \\ SELECT 5; \echo two\echo three
\set ECHO errors
SELECT 1/0;
\set ECHO all
\set SINGLELINE on
SELECT 6
SELECT (7
)
SELECT 'a
b'
\unset SINGLELINE
SELECT 'sent at the end of the file'
