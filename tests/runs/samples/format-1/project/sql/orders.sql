SELECT count(*) FROM orders;
SELECT 1 / 0;
SELECT pg_sleep(0);
SELECT note FROM orders ORDER BY id;
