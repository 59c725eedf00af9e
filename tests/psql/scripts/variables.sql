\set a one two 'th ree'
\set quoted 'it''s \\ a\ttab\101\x42\n' "as is"
\set empty
\echo :a :'a' :"a" :{?a} :{?nope} :nope :'nope' :"nope" [:empty] :'empty' :'a :{?a
\echo :'quoted' :"quoted" a:a:a'b'"c d" ::a
\echo 'unterminated
\echo "unterminated
\echo `unterminated
\echo -n no newline
\echo -n -n twice
\echo '-n' quoted
\echo '' a '' 'b\000c'
\qecho to the output
\warn to stderr
SELECT :'quoted' AS :"a", :{?a}, 1::int, ':a';
\set n 2
SELECT (ARRAY[5,6,7])[1:n];
\set statement 'SELECT :n; \\echo from a variable'
:statement and more
\set loop ':loop + 1'
SELECT :loop;
\set opens '''a'
SELECT :opens b';
\set 'bad name' 1
\unset 'bad name'
\unset
\unset a extra `echo never` :n
\echo :a
\set é accent
\echo :é
\set AUTOCOMMIT maybe
\set ECHO loud
\set ECHO_HIDDEN x
\set FETCH_COUNT many
\set HISTCONTROL x
\set HISTSIZE x
\set IGNOREEOF x
\set COMP_KEYWORD_CASE x
\set ON_ERROR_ROLLBACK x
\set SHOW_CONTEXT x
\set VERBOSITY x
\set WATCH_INTERVAL -1
\set WATCH_INTERVAL 1e9
\set WATCH_INTERVAL 1e999
\set WATCH_INTERVAL x
\set WATCH_INTERVAL ''
\unset WATCH_INTERVAL
\set ON_ERROR_ROLLBACK
\unset HISTSIZE
\echo :ON_ERROR_ROLLBACK :HISTSIZE :IGNOREEOF :WATCH_INTERVAL :ERROR :ROW_COUNT :LASTOID
SELECT 1 AS x, NULL AS n, 'y' AS "Y" \gset p_
\echo :p_x :p_n :p_Y :ROW_COUNT :ERROR :SQLSTATE
SELECT NULL AS n \gset
\echo :n
SELECT 1 AS "ECHO", 2 AS ok, 3 AS "not ok", 4 AS later \gset
\echo :ok :later :ERROR :SQLSTATE
SELECT 1 WHERE false \gset
SELECT 1 UNION SELECT 2 \gset
\echo :ERROR [:SQLSTATE] [:LAST_ERROR_MESSAGE]
SELECT 1 AS first \; SELECT 2 AS second \gset
\echo :first :second
SELECT nothing \gset
\echo :ERROR :SQLSTATE :ROW_COUNT :LAST_ERROR_SQLSTATE :LAST_ERROR_MESSAGE
CREATE TABLE counted AS SELECT generate_series(1, 3) AS n;
\echo :ROW_COUNT :LASTOID :LAST_ERROR_SQLSTATE
INSERT INTO counted VALUES (4), (5);
\echo :ROW_COUNT
SHOW bytea_output;
\echo :ROW_COUNT
\getenv zone PGAPPNAME
\getenv absent NO_SUCH_VARIABLE
\getenv one
\setenv FRUIT 'ripe pear'
\getenv fruit FRUIT
\setenv FRUIT
\getenv gone FRUIT
\setenv A=B c
\setenv
\echo :zone :absent :fruit :gone
-- These name the build.
\set VERSION
\set VERSION_NAME
\set
