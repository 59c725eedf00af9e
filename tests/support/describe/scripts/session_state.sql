\pset format unaligned
-- Objects that stand before the catalog's own
BEGIN;
CREATE SCHEMA decoy;
CREATE TABLE decoy.pg_class ();
CREATE TABLE decoy.pg_attribute ();
CREATE TYPE decoy.text AS ();
CREATE TYPE decoy.regclass AS ();
CREATE FUNCTION decoy.format_type(oid, int) RETURNS name RETURN 'decoy';
CREATE FUNCTION decoy.format(text, name) RETURNS name RETURN 'decoy';
CREATE FUNCTION decoy.concat(name, text, name) RETURNS name RETURN 'decoy';
CREATE FUNCTION decoy.never(name, text) RETURNS bool RETURN false;
CREATE OPERATOR decoy.~ (leftarg = name, rightarg = text, function = decoy.never);
SET search_path = decoy, pg_catalog, public;
\d+ (pen|beast|heavy|loan)
\dT+ spo*
\dAf perch
ROLLBACK;
SET search_path = aviary;
\d+ public.(beast|visit_new)
\dt
\dd
\dC seg
\dAc+ perch
\dX
RESET search_path;
-- Temporary objects
CREATE TEMP TABLE bat (a serial PRIMARY KEY);
\d+ bat(|_a_seq|_pkey)
\dt+ bat
\dp bat
\dp ba*
\dp
-- Quoting
SET standard_conforming_strings = off;
\d "back\slash's"
\dt *$1
\sv "back\slash's"
\dp diary
RESET standard_conforming_strings;
