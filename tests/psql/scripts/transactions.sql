CREATE TABLE log (n int);
\set ON_ERROR_ROLLBACK on
BEGIN;
INSERT INTO log VALUES (1);
INSERT INTO log VALUES ('x');
SAVEPOINT mine;
INSERT INTO log VALUES (2);
ROLLBACK TO mine;
RELEASE mine;
SELECT 1/0 \gdesc
COMMIT AND CHAIN;
INSERT INTO log VALUES (3) \; SELECT 1/0;
COMMIT;
\set ON_ERROR_ROLLBACK interactive
BEGIN;
SELECT 1/0;
SELECT 1;
ROLLBACK;
\set AUTOCOMMIT off
/* first */ VACUUM log;
CREATE UNIQUE INDEX CONCURRENTLY ON log (n);
REINDEX TABLE CONCURRENTLY log;
CLUSTER;
DISCARD ALL;
INSERT INTO log VALUES (4);
ROLLBACK;
(SELECT 1);
COMMIT;
;
COMMIT;
CLUSTER log USING log_n_idx;
COMMIT;
COMMIT;
\set AUTOCOMMIT on
TABLE log;
\set FETCH_COUNT 2
SELECT 10 ^ n AS grows FROM generate_series(1, 5) n;
\echo :ROW_COUNT
SELECT generate_series(1, 4) \gx
SELECT 1 WHERE false;
SELECT 6 / (4 - n) FROM generate_series(1, 5) n;
\echo :ERROR :SQLSTATE :ROW_COUNT
(SELECT unknown);
SELECT 1 AS one \gset
SELECT generate_series(1, 3) \gset
SELECT generate_series(1, 3) \g (format=unaligned) |cat
\set QUIET off
INSERT INTO log SELECT generate_series(5, 8) RETURNING n;
\set QUIET on
SELECT generate_series(1, 3) \; SELECT generate_series(1, 3);
\unset FETCH_COUNT
\set ON_ERROR_STOP on
SELECT 'SELECT 1/0', 'SELECT 2' \gexec
\echo not reached
