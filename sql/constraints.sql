-- NOT NULL, CHECK, UNIQUE, primary and foreign keys. Each section has its own tables.
\pset null (null)

-- NOT NULL. A default does not replace an explicit NULL.
CREATE TABLE con_required (id integer NOT NULL, label text NOT NULL DEFAULT 'none');
INSERT INTO con_required (id) VALUES (1);
INSERT INTO con_required (label) VALUES ('no id');
INSERT INTO con_required VALUES (2, NULL);
UPDATE con_required SET id = NULL;
ALTER TABLE con_required ALTER label DROP NOT NULL;
INSERT INTO con_required VALUES (2, NULL);
ALTER TABLE con_required ALTER label SET NOT NULL;
SELECT * FROM con_required ORDER BY id;
DROP TABLE con_required;

-- CHECK refuses only what is false: unknown passes.
CREATE TABLE con_spans (low integer CHECK (low >= 0), high integer, CONSTRAINT ordered CHECK (low < high));
INSERT INTO con_spans VALUES (1, 5), (2, NULL);
INSERT INTO con_spans VALUES (-1, 5);
INSERT INTO con_spans VALUES (3, 9), (5, 5);
UPDATE con_spans SET high = 0 WHERE low = 1;
ALTER TABLE con_spans ADD CONSTRAINT narrow CHECK (high - low < 3);
-- NOT VALID spares the rows that are already there.
ALTER TABLE con_spans ADD CONSTRAINT short CHECK (high - low < 3) NOT VALID;
INSERT INTO con_spans VALUES (10, 20);
ALTER TABLE con_spans VALIDATE CONSTRAINT short;
ALTER TABLE con_spans DROP CONSTRAINT ordered;
INSERT INTO con_spans VALUES (5, 5);
SELECT * FROM con_spans ORDER BY low;
DROP TABLE con_spans;

-- UNIQUE lets NULLs repeat; a primary key has none.
CREATE TABLE con_seats (id integer PRIMARY KEY, aisle text, seat integer, UNIQUE (aisle, seat));
INSERT INTO con_seats VALUES (1, 'a', 1), (2, 'a', 2), (3, 'a', NULL), (4, 'a', NULL);
INSERT INTO con_seats VALUES (1, 'b', 1);
INSERT INTO con_seats VALUES (NULL, 'b', 1);
INSERT INTO con_seats VALUES (5, 'a', 2);
INSERT INTO con_seats VALUES (5, 'b', 1), (5, 'b', 2);
UPDATE con_seats SET seat = 1 WHERE id = 2;
-- A deleted key is free again.
DELETE FROM con_seats WHERE id = 1;
INSERT INTO con_seats VALUES (1, 'a', 1);
ALTER TABLE con_seats ADD UNIQUE (aisle);
ALTER TABLE con_seats ADD PRIMARY KEY (aisle, id);
SELECT * FROM con_seats ORDER BY id;
DROP TABLE con_seats;

CREATE TABLE con_single_null (code integer UNIQUE NULLS NOT DISTINCT);
INSERT INTO con_single_null VALUES (NULL), (NULL);
DROP TABLE con_single_null;

-- A unique index may cover an expression, and only some rows.
CREATE TABLE con_logins (name text, active boolean);
CREATE UNIQUE INDEX con_logins_active ON con_logins (lower(name)) WHERE active;
INSERT INTO con_logins VALUES ('Ada', true), ('ADA', false);
INSERT INTO con_logins VALUES ('ada', true);
DROP TABLE con_logins;

-- Foreign keys. A NULL refers to nothing, and passes.
CREATE TABLE con_teams (id integer PRIMARY KEY, name text);
CREATE TABLE con_players (name text, team integer REFERENCES con_teams);
INSERT INTO con_teams VALUES (1, 'reds'), (2, 'blues'), (3, 'greens');
INSERT INTO con_players VALUES ('kim', 1), ('lee', NULL);
INSERT INTO con_players VALUES ('max', 9);
UPDATE con_players SET team = 9 WHERE name = 'kim';
DELETE FROM con_teams WHERE id = 1;
UPDATE con_teams SET id = 7 WHERE id = 1;
UPDATE con_teams SET name = 'crimsons' WHERE id = 1;
TRUNCATE con_teams;
CREATE TABLE con_fans (team text REFERENCES con_teams (name));
DROP TABLE con_players;

-- Referential actions.
CREATE TABLE con_kits (
  owner integer REFERENCES con_teams ON UPDATE CASCADE ON DELETE CASCADE,
  lent_to integer REFERENCES con_teams ON UPDATE CASCADE ON DELETE SET NULL
);
INSERT INTO con_kits VALUES (1, 2), (2, 3), (3, 1);
UPDATE con_teams SET id = 30 WHERE id = 3;
DELETE FROM con_teams WHERE id = 2;
SELECT * FROM con_kits ORDER BY owner;
DROP TABLE con_kits;

-- A deferred constraint is checked at commit.
CREATE TABLE con_coaches (team integer REFERENCES con_teams DEFERRABLE INITIALLY DEFERRED);
BEGIN;
INSERT INTO con_coaches VALUES (4);
INSERT INTO con_teams VALUES (4, 'golds');
COMMIT;
BEGIN;
INSERT INTO con_coaches VALUES (5);
COMMIT;
SELECT * FROM con_coaches;
DROP TABLE con_coaches;
DROP TABLE con_teams;

-- A deferrable key is checked after the statement, so that rows can trade places.
CREATE TABLE con_queue (name text, place integer UNIQUE DEFERRABLE);
INSERT INTO con_queue VALUES ('kim', 1), ('lee', 2);
UPDATE con_queue SET place = 3 - place;
SELECT * FROM con_queue ORDER BY place;
DROP TABLE con_queue;
