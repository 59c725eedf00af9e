\! mkdir -p sub/deep
SELECT 'written' AS w
\w sub/one.sql
\r
\i sub/one.sql
\o sub/two.sql
\qecho 'SELECT unknown;\n\\nonsense\n\\echo a \\unset a b\n\\ir deep/../three.sql\n\\i absent'
\qecho 'DO $$ BEGIN RAISE NOTICE ''hello''; END $$;\nCREATE TABLE n (n int);'
\qecho 'COPY n FROM STDIN;\n1\nx\n\\.\n\\if true\nSELECT 1,\n unknown'
\o sub/three.sql
\qecho 'SELECT 1/0;\n\nSELECT 2 \\q\nSELECT 3;'
\o
SELECT 'the buffer outlives' \i ./sub/two.sql \\ , 'the include';
\include_relative sub/three.sql extra
\i absent.sql
\i sub
\i
\set QUIET off
\out results.txt
SELECT 1;
DROP TABLE n;
\echo to stdout
SELECT 1/0;
\o no/such/folder
\qecho still here
\o
\set QUIET on
\! cat results.txt; echo to stderr >&2; exit 4
\echo :SHELL_ERROR :SHELL_EXIT_CODE
SELECT 2 \g two.txt
SELECT 3 \g no/such/folder
\echo :ERROR
SELECT 4 \g | tr 4 5
\w |cat; exit 2
\w
\w no/such/folder
\set words 'it''s two'
\set broken 'a\nb'
\echo `cat two.txt`| `printf '%s|' :'words' :'DBNAME' :DBNAME`x`echo y`
\echo `echo :'broken' >/dev/null` `kill -9 $$` :SHELL_EXIT_CODE
\setenv FRUIT pear
\cd sub
\! echo $FRUIT; ls
\cd absent
\cd one.sql
\i one.sql
\cd ..
\set QUIET off
\set ECHO none
\o /dev/null
\lo_import two.txt 'a comment'
\o
\set object :LASTOID
SELECT obj_description(:object, 'pg_largeobject'), lo_from_bytea(4242, lo_get(:object));
\set ECHO all
\lo_export 4242 copy.txt
\! cmp two.txt copy.txt && echo same
\lo_export 4242 no/such/folder
\lo_unlink 4242
\lo_unlink 4242
\lo_export 4242 copy.txt
\lo_import absent.txt
\lo_import sub
\lo_import
\lo_export 1
\lo_unlink
\lo_nonsense
BEGIN;
\lo_unlink 4242
\lo_unlink 4242
ROLLBACK;
\set ON_ERROR_STOP on
\i sub/three.sql
\echo not reached
