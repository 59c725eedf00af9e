\errverbose
\set first :DBNAME
\set kept yes
\set VERBOSITY terse
\pset null NIL
CREATE TEMP TABLE gone ();
\set QUIET off
\c
TABLE gone;
SELECT :'kept', NULL;
\connect template1 - - -;
\echo :DBNAME :USER :SERVER_VERSION_NUM
\c :"first" :USER :HOST/. :PORT
\c -reuse-previous=on 'application_name=other'
SHOW application_name;
\c -reuse-previous=maybe
\c dbname=template1 someone
\c "dbname=template1 options=-cwork_mem=77"
SHOW work_mem;
\c :first
SHOW work_mem;
\conninfo
\encoding
\encoding latin1
\echo :ENCODING
SELECT chr(233) AS e;
\encoding nonsense
SET client_encoding = sjis;
\echo :ENCODING
SELECT U&'\8868' AS wide \gset
\set statement 'SELECT E''' :wide ''' AS ends_in_a_backslash_byte;'
:statement
\echo :'wide'
RESET client_encoding;
\echo :'wide'
\c absent \\ \echo not reached
\echo not reached
