SELECT sum(id) FROM orders;
SELECT 1 AS one;
SELECT 2 AS two;
