CREATE EXTENSION probe;
SELECT probe_double(21) AS n;
