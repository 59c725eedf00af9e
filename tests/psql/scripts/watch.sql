\watch c=1
SELECT 1 \watch count=2 interval=0.01
\pset title Clock
CREATE SEQUENCE ticks;
SELECT 1 FROM nextval('ticks') n WHERE n < 3 \watch 0 m=1 c=5
SELECT 1/0 \watch 0
\set QUIET off
ALTER SEQUENCE ticks RESTART \watch c=1
\watch c=1
\watch x=1
\watch 1 1
\watch i=x
\watch -1
\watch c=0
\watch c=1 c=1
\watch m=x
\watch m=2 m=2
SELECT pg_terminate_backend(pg_backend_pid());
\echo not reached
