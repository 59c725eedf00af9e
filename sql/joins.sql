-- Inner, outer, natural and lateral joins, with NULL and repeated keys on both sides.
\pset null (null)

CREATE TABLE join_ports (port integer, town text);
CREATE TABLE join_ships (ship text, port integer, tons integer);
CREATE TABLE join_cargo (ship text, goods text);
CREATE TABLE join_empty (port integer);
INSERT INTO join_ports VALUES (1, 'bergen'), (2, 'cadiz'), (3, 'dover'), (NULL, 'nowhere');
INSERT INTO join_ships VALUES ('auk', 1, 300), ('brant', 1, 800), ('coot', 2, 500), ('diver', 9, 100), ('eider', NULL, 500);
INSERT INTO join_cargo VALUES ('auk', 'cod'), ('auk', 'salt'), ('coot', 'wine'), ('ghost', 'rum');

-- Inner joins. A NULL key matches nothing, not even another NULL.
SELECT town, ship FROM join_ports p JOIN join_ships s ON s.port = p.port ORDER BY ship;
SELECT town, ship FROM join_ports p, join_ships s WHERE s.port = p.port ORDER BY ship;
SELECT town, ship FROM join_ports p JOIN join_ships s ON s.port IS NOT DISTINCT FROM p.port ORDER BY ship;
SELECT town, ship FROM join_ports p INNER JOIN join_ships s ON s.port = p.port AND tons > 400 ORDER BY ship;
SELECT town, ship FROM join_ports p JOIN join_ships s ON s.port = p.port + 1 ORDER BY ship;
SELECT town, ship FROM join_ports p JOIN join_ships s ON s.port < p.port ORDER BY town, ship;
SELECT town, ship FROM join_ports p JOIN join_ships s ON s.port = p.port OR tons = p.port * 100 ORDER BY town, ship;
SELECT town, ship FROM join_ports p JOIN join_ships s ON s.port::numeric = p.port::bigint ORDER BY ship;
SELECT count(*) FROM join_ports CROSS JOIN join_ships;
SELECT count(*) FROM join_ports CROSS JOIN join_empty;
SELECT count(*) FROM join_ports JOIN join_ships ON NULL;

-- A table joined to itself. Repeated keys multiply.
SELECT a.ship, b.ship FROM join_ships a JOIN join_ships b ON a.port = b.port ORDER BY 1, 2;
SELECT a.ship, b.ship FROM join_ships a JOIN join_ships b ON a.tons = b.tons AND a.ship < b.ship;

-- Outer joins.
SELECT town, ship FROM join_ports p LEFT JOIN join_ships s ON s.port = p.port ORDER BY town, ship;
SELECT town, ship FROM join_ports p RIGHT JOIN join_ships s ON s.port = p.port ORDER BY ship;
SELECT town, ship FROM join_ports p FULL OUTER JOIN join_ships s ON s.port = p.port ORDER BY town, ship;
SELECT town, e.port FROM join_ports p LEFT JOIN join_empty e ON true ORDER BY town;
SELECT town, e.port FROM join_empty e FULL JOIN join_ports p ON e.port = p.port ORDER BY town;
SELECT count(*) FROM join_ports FULL JOIN join_ships ON false;

-- ON decides what matches; WHERE decides what is kept.
SELECT town, ship FROM join_ports p LEFT JOIN join_ships s ON s.port = p.port AND tons > 600 ORDER BY town;
SELECT town, ship FROM join_ports p LEFT JOIN join_ships s ON s.port = p.port WHERE tons > 600;
SELECT town, ship FROM join_ports p LEFT JOIN join_ships s ON s.port = p.port AND town = 'cadiz' ORDER BY town;
SELECT town FROM join_ports p LEFT JOIN join_ships s ON s.port = p.port WHERE ship IS NULL ORDER BY town;
SELECT town FROM join_ports p LEFT JOIN join_ships s ON s.port = p.port WHERE coalesce(tons, 0) < 400 ORDER BY town;
SELECT town, ship FROM join_ports p FULL JOIN join_ships s ON s.port = p.port AND tons > 400 ORDER BY town, ship;

-- A constant from the unmatched side is NULL too.
SELECT town, mark FROM join_ports p
  LEFT JOIN (SELECT DISTINCT port, 'busy' AS mark FROM join_ships) s ON s.port = p.port ORDER BY town;
SELECT town, count(*) AS joined, count(ship) AS ships FROM join_ports p
  LEFT JOIN join_ships s ON s.port = p.port GROUP BY town ORDER BY town;

-- USING and NATURAL show the shared column once, and first.
SELECT * FROM join_ships JOIN join_ports USING (port) ORDER BY ship;
SELECT * FROM join_ships NATURAL JOIN join_cargo ORDER BY ship, goods;
SELECT * FROM join_ships RIGHT JOIN join_cargo USING (ship) ORDER BY ship, goods;
SELECT port, p.port AS of_port, s.port AS of_ship FROM join_ports p FULL JOIN join_ships s USING (port) ORDER BY town, ship;
SELECT shared.port, town FROM join_ports JOIN join_ships USING (port) AS shared WHERE ship = 'coot';
SELECT count(*) AS nothing_shared FROM join_ports NATURAL JOIN join_cargo;
SELECT count(*) AS two_keys FROM join_ships a JOIN join_ships b USING (port, tons);

-- With three tables, grouping matters.
SELECT town, ship, goods FROM join_ports JOIN join_ships USING (port) JOIN join_cargo USING (ship) ORDER BY goods;
SELECT town, ship, goods FROM join_ports LEFT JOIN join_ships USING (port) LEFT JOIN join_cargo USING (ship)
  ORDER BY town, ship, goods;
SELECT town, goods FROM join_ports LEFT JOIN join_ships USING (port) JOIN join_cargo USING (ship) ORDER BY town, goods;
SELECT town, goods FROM join_ports LEFT JOIN (join_ships JOIN join_cargo USING (ship)) USING (port) ORDER BY town, goods;
SELECT town, ship, goods FROM join_ports FULL JOIN join_ships USING (port) FULL JOIN join_cargo USING (ship)
  ORDER BY town, ship, goods;
SELECT j.town, j.ship FROM (join_ports JOIN join_ships USING (port)) AS j ORDER BY j.ship;

-- LATERAL sees the tables to its left; a function in FROM always does.
SELECT town, ship FROM join_ports p,
  LATERAL (SELECT ship FROM join_ships WHERE port = p.port ORDER BY tons DESC LIMIT 1) largest ORDER BY town;
SELECT town, ship FROM join_ports p
  LEFT JOIN LATERAL (SELECT ship FROM join_ships WHERE port = p.port ORDER BY tons LIMIT 1) smallest ON true ORDER BY town;
SELECT town, total FROM join_ports p
  CROSS JOIN LATERAL (SELECT sum(tons) AS total FROM join_ships WHERE port = p.port) t ORDER BY town;
SELECT town, berth FROM join_ports, generate_series(2, port) AS berth ORDER BY town, berth;

-- Other things to join to.
SELECT ship, class FROM join_ships
  JOIN (VALUES (0, 399, 'small'), (400, 999, 'large')) AS c (low, high, class) ON tons BETWEEN low AND high ORDER BY ship;
SELECT town, ship FROM join_ports p JOIN join_ships s
  ON s.tons = (SELECT min(tons) FROM join_ships WHERE port = p.port) ORDER BY town, ship;
SELECT count(*), sum(a) FROM generate_series(1, 2000) a JOIN generate_series(1, 6000, 3) b ON a = b;

-- Names that cannot be resolved.
SELECT port FROM join_ports JOIN join_ships ON true;
SELECT 1 FROM join_ports JOIN join_ports ON true;
SELECT 1 FROM join_ports JOIN join_cargo USING (port);
SELECT 1 FROM join_ports JOIN join_ships ON tons;
SELECT 1 FROM join_ports p JOIN join_ships s ON s.ship = c.ship JOIN join_cargo c ON true;

DROP TABLE join_empty;
DROP TABLE join_cargo;
DROP TABLE join_ships;
DROP TABLE join_ports;
