SELECT 'pid ' || pg_backend_pid() AS who, 1 AS n;
\t on
SELECT 'pid ' || pg_backend_pid() AS who, note FROM orders ORDER BY id;
\t off
\pset border 2
SELECT 'pid ' || pg_backend_pid() AS who, note FROM orders ORDER BY id;
\pset border 1
\x on
SELECT 'pid ' || pg_backend_pid() AS who, note FROM orders ORDER BY id;
