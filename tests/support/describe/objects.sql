-- One of every kind of object that a describe command can show, with every optional part.
SELECT current_setting('server_version_num')::int >= 160000 AS since_16,
       current_setting('server_version_num')::int >= 170000 AS since_17,
       current_setting('server_version_num')::int >= 180000 AS since_18 \gset
SET client_min_messages = error;
SET allow_in_place_tablespaces = on;

-- Roles, tablespaces, schemas
CREATE ROLE zoo_keeper LOGIN CREATEDB CREATEROLE CONNECTION LIMIT 3 VALID UNTIL '2040-02-03 UTC';
CREATE ROLE zoo_vet NOINHERIT REPLICATION BYPASSRLS CONNECTION LIMIT 1;
CREATE ROLE "zoo_Guest" SUPERUSER CONNECTION LIMIT 0 VALID UNTIL 'infinity';
CREATE ROLE zoo_staff ROLE zoo_keeper ADMIN zoo_vet;
GRANT pg_monitor, "zoo_Guest" TO zoo_vet;
COMMENT ON ROLE zoo_keeper IS 'feeds them';
ALTER ROLE zoo_keeper SET work_mem = '5MB';
ALTER ROLE zoo_keeper SET enable_sort = off;
ALTER ROLE zoo_vet IN DATABASE :"DBNAME" SET work_mem = '6MB';
ALTER DATABASE :"DBNAME" SET geqo_effort = 4;
COMMENT ON DATABASE :"DBNAME" IS 'the zoo';
GRANT CONNECT ON DATABASE :"DBNAME" TO zoo_vet;
GRANT SET ON PARAMETER work_mem TO zoo_vet;
CREATE TABLESPACE zoo_annex LOCATION '' WITH (seq_page_cost = 2, random_page_cost = 3);
GRANT CREATE ON TABLESPACE zoo_annex TO zoo_vet;
COMMENT ON TABLESPACE zoo_annex IS 'out back';
CREATE SCHEMA aviary AUTHORIZATION zoo_keeper;
CREATE SCHEMA "Reptile House";
CREATE SCHEMA shut;
REVOKE ALL ON SCHEMA shut FROM CURRENT_USER;
COMMENT ON SCHEMA aviary IS 'birds';
GRANT USAGE ON SCHEMA aviary TO PUBLIC;
ALTER DEFAULT PRIVILEGES FOR ROLE zoo_keeper IN SCHEMA aviary GRANT SELECT ON TABLES TO zoo_vet;
ALTER DEFAULT PRIVILEGES FOR ROLE zoo_keeper GRANT USAGE ON SEQUENCES TO zoo_vet;
ALTER DEFAULT PRIVILEGES FOR ROLE zoo_keeper GRANT USAGE ON SCHEMAS TO zoo_vet;
ALTER DEFAULT PRIVILEGES FOR ROLE zoo_vet REVOKE ALL ON FUNCTIONS FROM PUBLIC, zoo_vet;
ALTER DEFAULT PRIVILEGES FOR ROLE zoo_vet REVOKE ALL ON TYPES FROM PUBLIC;

-- Extensions, access methods, types
CREATE EXTENSION citext;
CREATE EXTENSION seg SCHEMA aviary VERSION '1.3';
CREATE ACCESS METHOD pile TYPE TABLE HANDLER heap_tableam_handler;
CREATE ACCESS METHOD perch TYPE INDEX HANDLER bthandler;
COMMENT ON ACCESS METHOD pile IS 'another heap';
CREATE COLLATION plain (locale = 'C');
COMMENT ON COLLATION plain IS 'bytes';
CREATE TYPE diet AS ENUM ('meat', 'leaves');
ALTER TYPE diet ADD VALUE 'seeds' BEFORE 'leaves';
CREATE TYPE nothing AS ENUM ();
CREATE TYPE spot AS (x int, label text COLLATE plain, gone int, "Y" numeric(5, 2));
ALTER TYPE spot DROP ATTRIBUTE gone;
CREATE TYPE "Span" AS RANGE (subtype = float8);
CREATE TYPE aviary.egg;
COMMENT ON TYPE spot IS 'a place';
COMMENT ON COLUMN spot.x IS 'across';
REVOKE ALL ON TYPE diet FROM PUBLIC;
CREATE DOMAIN weight AS numeric(6, 1) NOT NULL DEFAULT 1
  CONSTRAINT positive CHECK (VALUE > 0) CONSTRAINT liftable CHECK (VALUE < 9000);
CREATE DOMAIN aviary.song AS varchar(9) COLLATE plain;
COMMENT ON DOMAIN weight IS 'kilograms';
COMMENT ON CONSTRAINT positive ON DOMAIN weight IS 'no balloons';
REVOKE ALL ON DOMAIN aviary.song FROM PUBLIC, CURRENT_USER;
CREATE CONVERSION aviary.to_latin FOR 'UTF8' TO 'LATIN1' FROM utf8_to_iso8859_1;
CREATE DEFAULT CONVERSION from_latin FOR 'LATIN1' TO 'UTF8' FROM iso8859_1_to_utf8;
COMMENT ON CONVERSION from_latin IS 'old labels';

-- Routines, operators, casts
CREATE FUNCTION feed(a int, b text DEFAULT 'hay', OUT c bigint) LANGUAGE sql IMMUTABLE LEAKPROOF
  PARALLEL SAFE AS $$
    SELECT 1::bigint
$$;
CREATE FUNCTION feed(VARIADIC a int[]) RETURNS SETOF spot LANGUAGE plpgsql STABLE SECURITY DEFINER
  PARALLEL RESTRICTED SET work_mem = '1MB' AS 'BEGIN RETURN; END';
CREATE FUNCTION feed() RETURNS TABLE (n int) LANGUAGE sql BEGIN ATOMIC SELECT 1; SELECT 2; END;
CREATE FUNCTION feed(float8, bool[], varchar) RETURNS int RETURN 3;
CREATE FUNCTION "Groom"(diet) RETURNS int RETURN 4;
CREATE FUNCTION aviary.add(int, int) RETURNS int LANGUAGE internal STRICT AS 'int4pl';
CREATE FUNCTION rank_of() RETURNS bigint LANGUAGE internal WINDOW AS 'window_rank';
CREATE FUNCTION alarm() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE FUNCTION audit() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN END';
CREATE PROCEDURE sweep(INOUT n int) LANGUAGE sql AS 'SELECT 1';
CREATE AGGREGATE total(int) (sfunc = aviary.add, stype = int);
CREATE AGGREGATE aviary.heads(*) (sfunc = int8inc, stype = bigint, initcond = 0);
COMMENT ON FUNCTION feed(int, text) IS 'twice a day';
COMMENT ON FUNCTION aviary.add IS 'adds';
COMMENT ON AGGREGATE total(int) IS 'all of them';
REVOKE ALL ON PROCEDURE sweep FROM PUBLIC;
REVOKE ALL ON FUNCTION "Groom" FROM PUBLIC, CURRENT_USER;
CREATE OPERATOR +|+ (leftarg = int, rightarg = int, function = aviary.add);
CREATE OPERATOR aviary.?! (rightarg = diet, function = "Groom");
CREATE OPERATOR <<< (leftarg = int, rightarg = int, function = int4lt, commutator = >>>);
COMMENT ON OPERATOR aviary.?! (NONE, diet) IS 'grooms';
CREATE CAST (diet AS int) WITH FUNCTION "Groom" AS ASSIGNMENT;
CREATE CAST (spot AS diet) WITH INOUT;
COMMENT ON CAST (diet AS int) IS 'calories';
CREATE OPERATOR FAMILY aviary.flock USING perch;
CREATE OPERATOR FAMILY "Vacant" USING perch;
CREATE OPERATOR CLASS aviary.ints DEFAULT FOR TYPE int USING perch FAMILY aviary.flock
  AS OPERATOR 1 <, OPERATOR 3 =, FUNCTION 1 btint4cmp;
CREATE OPERATOR CLASS "Diets" FOR TYPE diet USING gist AS STORAGE int;
COMMENT ON OPERATOR CLASS aviary.ints USING perch IS 'a class';
COMMENT ON OPERATOR FAMILY aviary.flock USING perch IS 'a family';
CREATE LANGUAGE plzoo HANDLER plpgsql_call_handler;
COMMENT ON LANGUAGE plzoo IS 'growls';

-- Text search
CREATE TEXT SEARCH PARSER aviary.beak (start = prsd_start, gettoken = prsd_nexttoken,
  end = prsd_end, lextypes = prsd_lextype);
CREATE TEXT SEARCH PARSER aviary.awk (start = prsd_start, gettoken = prsd_nexttoken,
  end = prsd_end, lextypes = prsd_lextype, headline = prsd_headline);
CREATE TEXT SEARCH TEMPLATE mould (lexize = dsimple_lexize);
CREATE TEXT SEARCH DICTIONARY calls (template = simple, accept = false);
CREATE TEXT SEARCH DICTIONARY aviary.tweets (template = mould);
CREATE TEXT SEARCH CONFIGURATION signs (parser = aviary.beak);
CREATE TEXT SEARCH CONFIGURATION aviary.blank (parser = default);
ALTER TEXT SEARCH CONFIGURATION signs ADD MAPPING FOR word, asciiword WITH calls, aviary.tweets;
COMMENT ON TEXT SEARCH CONFIGURATION signs IS 'on the cages';

-- Plain tables
CREATE TABLE pen (
  id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  code text COLLATE plain NOT NULL UNIQUE DEFERRABLE INITIALLY DEFERRED,
  area box,
  EXCLUDE USING gist (area WITH &&) WHERE (id > 0) DEFERRABLE
) WITH (fillfactor = 70, toast.autovacuum_enabled = false) TABLESPACE zoo_annex;
CREATE TABLE animal (
  id serial CONSTRAINT animal_key PRIMARY KEY USING INDEX TABLESPACE zoo_annex,
  tag bigint GENERATED BY DEFAULT AS IDENTITY (START 10 INCREMENT -2 MAXVALUE 50 CYCLE CACHE 4),
  pen int REFERENCES pen ON DELETE CASCADE,
  mother int REFERENCES animal DEFERRABLE,
  gone int,
  name text COMPRESSION pglz NOT NULL DEFAULT 'it''s' CHECK (name <> ''),
  "Nick name" varchar(20) COLLATE "POSIX",
  song aviary.song,
  kg weight,
  grams numeric GENERATED ALWAYS AS (kg * (1000 + 1)) STORED,
  CONSTRAINT "Light" CHECK (kg < 5000 OR pen IS NULL AND mother > 0) NO INHERIT,
  UNIQUE NULLS NOT DISTINCT (name, pen) INCLUDE (kg)
);
ALTER TABLE animal DROP gone, ALTER name SET STORAGE EXTERNAL, ALTER kg SET STATISTICS 50,
  ALTER pen SET STATISTICS 0, ADD CONSTRAINT later CHECK (tag > 0) NOT VALID;
CREATE INDEX animal_lower ON animal (lower(name) DESC, (id + 1), song COLLATE "C") INCLUDE (kg)
  WITH (fillfactor = 50) TABLESPACE zoo_annex WHERE pen > 0 AND (mother > 1 OR mother < 0);
ALTER INDEX animal_lower ALTER 1 SET STATISTICS 7;
CREATE UNIQUE INDEX animal_name ON animal (name);
CREATE INDEX "animal USING hash" ON animal USING hash (pen);
ALTER TABLE animal CLUSTER ON animal_key, REPLICA IDENTITY USING INDEX animal_name;
COMMENT ON TABLE animal IS E'residents\nof all kinds';
COMMENT ON COLUMN animal.name IS 'as on the sign';
COMMENT ON INDEX animal_lower IS 'for searches';
COMMENT ON CONSTRAINT later ON animal IS 'unchecked';
GRANT SELECT, UPDATE (name, kg) ON animal TO zoo_vet WITH GRANT OPTION;
GRANT INSERT (name) ON animal TO PUBLIC;
CREATE STATISTICS animal_all ON pen, mother FROM animal;
CREATE STATISTICS aviary."Some" (mcv, ndistinct) ON pen, (id + 1) FROM animal;
CREATE STATISTICS animal_one ON (id * 2) FROM animal;
CREATE STATISTICS animal_deps (dependencies) ON id, pen FROM animal;
ALTER STATISTICS animal_deps SET STATISTICS 0;
CREATE STATISTICS "Reptile House".odd (mcv) ON id, kg FROM animal;
CREATE TABLE insider (a int);
ALTER TABLE insider SET SCHEMA pg_catalog;
CREATE TABLE shut.secret (a int PRIMARY KEY);
CREATE TABLE "nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn" (a int);
CREATE TABLE bare ();
REVOKE ALL ON bare FROM CURRENT_USER;
CREATE UNLOGGED TABLE "Reptile House"."Gecko ""G""" (id serial PRIMARY KEY) USING pile;
ALTER TABLE "Reptile House"."Gecko ""G""" REPLICA IDENTITY FULL;
CREATE TABLE "Ñandú$1" (año int);
ALTER TABLE "Ñandú$1" REPLICA IDENTITY NOTHING;
CREATE TABLE "back\slash's" (a int);
CREATE TABLE "表示" (a int);
CREATE TABLE spots OF spot (x NOT NULL DEFAULT 0);
CREATE TABLE broken (a int UNIQUE, b int);
CREATE INDEX broken_b ON broken (b);
UPDATE pg_index SET indisvalid = false WHERE indexrelid = 'broken_b'::regclass;
CREATE UNLOGGED SEQUENCE aviary.ring AS smallint;
COMMENT ON SEQUENCE aviary.ring IS 'leg rings';

-- Row security, rules, triggers
CREATE TABLE diary (a int, b text);
CREATE TABLE diary_forced (a int);
CREATE TABLE diary_off (a int);
CREATE TABLE diary_empty (a int);
CREATE TABLE diary_empty_forced (a int);
ALTER TABLE diary ENABLE ROW LEVEL SECURITY;
ALTER TABLE diary_forced ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
ALTER TABLE diary_off FORCE ROW LEVEL SECURITY;
ALTER TABLE diary_empty ENABLE ROW LEVEL SECURITY;
ALTER TABLE diary_empty_forced ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY reads ON diary FOR SELECT TO zoo_vet, zoo_keeper, "zoo_Guest" USING (a > 0);
CREATE POLICY writes ON diary AS RESTRICTIVE FOR UPDATE USING (a IN (SELECT id FROM pen))
  WITH CHECK (b <> '');
CREATE POLICY "Adds" ON diary FOR INSERT WITH CHECK (true);
CREATE POLICY drops ON diary_forced FOR DELETE TO zoo_vet USING (false);
CREATE POLICY anything ON diary_off;
CREATE RULE r_on AS ON INSERT TO diary WHERE new.a > 0 DO (SELECT 1; DELETE FROM pen);
CREATE RULE "R_on" AS ON DELETE TO diary DO INSTEAD NOTHING;
CREATE RULE r_off AS ON UPDATE TO diary DO INSTEAD NOTHING;
CREATE RULE r_always AS ON UPDATE TO diary DO NOTIFY zoo;
CREATE RULE r_replica AS ON UPDATE TO diary DO NOTIFY zoo;
CREATE TRIGGER t_on BEFORE UPDATE OF a ON diary FOR EACH ROW WHEN (new.a > 0)
  EXECUTE FUNCTION alarm('x');
CREATE CONSTRAINT TRIGGER t_late AFTER INSERT ON diary DEFERRABLE FOR EACH ROW
  EXECUTE FUNCTION alarm();
CREATE TRIGGER t_off AFTER DELETE ON diary EXECUTE FUNCTION alarm();
CREATE TRIGGER t_always AFTER TRUNCATE ON diary EXECUTE FUNCTION alarm();
CREATE TRIGGER t_replica AFTER INSERT ON diary REFERENCING NEW TABLE n EXECUTE FUNCTION alarm();
ALTER TABLE diary DISABLE RULE r_off, ENABLE ALWAYS RULE r_always, ENABLE REPLICA RULE r_replica,
  DISABLE TRIGGER t_off, ENABLE ALWAYS TRIGGER t_always, ENABLE REPLICA TRIGGER t_replica;
COMMENT ON RULE r_on ON diary IS 'a rule';
COMMENT ON TRIGGER t_on ON diary IS 'a trigger';
COMMENT ON RULE "R_on" ON diary IS 'sorts apart in C';
CREATE TABLE gate (a int PRIMARY KEY REFERENCES gate);
ALTER TABLE gate DISABLE TRIGGER ALL;
CREATE TABLE latch_b (a int CONSTRAINT same_name REFERENCES gate);
CREATE TABLE latch_c (a int CONSTRAINT same_name REFERENCES gate);
CREATE TABLE latch_a (a int CONSTRAINT same_name REFERENCES gate);

-- Foreign data
CREATE FOREIGN DATA WRAPPER courier OPTIONS (speed 'it''s slow', "Odd key" E'a\\b');
CREATE FOREIGN DATA WRAPPER checked VALIDATOR postgresql_fdw_validator;
CREATE SERVER abroad TYPE 'zoo' VERSION '2' FOREIGN DATA WRAPPER courier OPTIONS (land 'far');
CREATE SERVER "Next door" FOREIGN DATA WRAPPER courier;
CREATE USER MAPPING FOR zoo_vet SERVER abroad OPTIONS ("user" 'vet');
CREATE USER MAPPING FOR PUBLIC SERVER "Next door";
GRANT USAGE ON FOREIGN DATA WRAPPER courier TO zoo_vet;
GRANT USAGE ON FOREIGN SERVER abroad TO zoo_vet;
CREATE FOREIGN TABLE loan (a int OPTIONS (col 'A', "B" 'b') NOT NULL CHECK (a > 0),
  b text DEFAULT 'x') SERVER abroad OPTIONS (tab 'loans');
CREATE FOREIGN TABLE aviary.loan (a int) SERVER "Next door";
CREATE TRIGGER t_loan BEFORE INSERT ON loan EXECUTE FUNCTION alarm();
CREATE STATISTICS loan_all ON a, b FROM loan;
COMMENT ON FOREIGN DATA WRAPPER courier IS 'by van';
COMMENT ON SERVER abroad IS 'far away';
COMMENT ON FOREIGN TABLE loan IS 'lent out';

-- Inheritance and partitions
CREATE TABLE beast (a int NOT NULL CHECK (a > 0));
CREATE TABLE aviary.flier (b int NOT NULL);
CREATE TABLE bat (a int NOT NULL) INHERITS (aviary.flier, beast);
CREATE TABLE aviary."Owl" () INHERITS (beast);
CREATE TABLE "Yak" () INHERITS (beast);
CREATE FOREIGN TABLE yeti () INHERITS (beast) SERVER abroad;
CREATE TABLE visit (day int NOT NULL, pen int REFERENCES pen, note text, PRIMARY KEY (day, pen))
  PARTITION BY RANGE (day) TABLESPACE zoo_annex;
CREATE TABLE visit_any PARTITION OF visit DEFAULT;
CREATE TABLE visit_old PARTITION OF visit FOR VALUES FROM (MINVALUE) TO (0);
CREATE TABLE visit_new PARTITION OF visit FOR VALUES FROM (0) TO (9) PARTITION BY HASH (pen);
CREATE TABLE aviary.visit_even PARTITION OF visit_new FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE INDEX visit_note ON visit (note) TABLESPACE zoo_annex;
CREATE INDEX visit_half ON ONLY visit (pen);
CREATE TRIGGER t_visit AFTER INSERT ON visit FOR EACH ROW EXECUTE FUNCTION alarm();
ALTER TABLE visit_old DISABLE TRIGGER t_visit, ADD CONSTRAINT a_own FOREIGN KEY (day) REFERENCES gate;
INSERT INTO pen (code) VALUES ('a');
INSERT INTO visit VALUES (2, 1), (20, 1);
COMMENT ON TABLE visit IS 'by day';
CREATE TABLE ticket (day int, pen int, FOREIGN KEY (day, pen) REFERENCES visit) PARTITION BY LIST (day);
CREATE TABLE ticket_1 PARTITION OF ticket FOR VALUES IN (1, NULL);
CREATE TABLE stub (day int, pen int, CONSTRAINT ticket_day_pen_fkey FOREIGN KEY (day, pen) REFERENCES visit_old);
CREATE TABLE shipment (a text) PARTITION BY LIST (lower(a));
CREATE FOREIGN TABLE shipment_far PARTITION OF shipment FOR VALUES IN ('far') SERVER abroad;
CREATE TABLE unsplit (a int PRIMARY KEY) PARTITION BY HASH (a);
CREATE TABLE spot_map OF spot PARTITION BY LIST (x);
ALTER TABLE unsplit REPLICA IDENTITY FULL;
CREATE TABLE lone (a int) PARTITION BY LIST (a);
CREATE TABLE lone_any PARTITION OF lone DEFAULT;
CREATE TABLE lone_leaving (a int) PARTITION BY LIST (a);
CREATE TABLE lone_left PARTITION OF lone_leaving FOR VALUES IN (1);
UPDATE pg_inherits SET inhdetachpending = true WHERE inhrelid = 'lone_left'::regclass;

-- Views
CREATE VIEW heavy WITH (security_barrier) AS SELECT id, name FROM animal WHERE kg > 100
  WITH LOCAL CHECK OPTION;
CREATE VIEW aviary."All" AS SELECT * FROM heavy WITH CASCADED CHECK OPTION;
CREATE VIEW sums WITH (security_invoker) AS SELECT 1 AS one UNION SELECT 2;
ALTER VIEW heavy ALTER name SET DEFAULT 'big';
COMMENT ON COLUMN heavy.id IS 'as in animal';
CREATE RULE keep AS ON DELETE TO heavy DO INSTEAD NOTHING;
CREATE TRIGGER t_view INSTEAD OF INSERT ON sums FOR EACH ROW EXECUTE FUNCTION alarm();
CREATE MATERIALIZED VIEW census WITH (fillfactor = 60) TABLESPACE zoo_annex
  AS SELECT pen, count(*), min(name) FROM animal GROUP BY pen;
CREATE VIEW sparse AS SELECT;
CREATE UNIQUE INDEX census_pen ON census (pen);
CREATE STATISTICS census_all ON pen, count FROM census;

-- Replication, event triggers, large objects
CREATE PUBLICATION everything FOR ALL TABLES WITH (publish = 'insert');
CREATE PUBLICATION birds FOR TABLES IN SCHEMA aviary, "Reptile House", TABLE pen WHERE (id > 1);
CREATE PUBLICATION "Parts" FOR TABLE animal (name, id) WHERE (name <> 'x' AND id > 0), visit,
  aviary.flier WITH (publish_via_partition_root, publish = 'insert, truncate');
CREATE PUBLICATION twice FOR TABLES IN SCHEMA aviary, TABLE aviary.visit_even;
CREATE PUBLICATION silent;
CREATE SUBSCRIPTION zoo_news CONNECTION 'dbname=none' PUBLICATION birds, "Parts"
  WITH (connect = false, slot_name = NONE, binary, streaming = on, two_phase);
CREATE SUBSCRIPTION zoo_plain CONNECTION 'dbname=none' PUBLICATION silent
  WITH (connect = false, slot_name = NONE);
CREATE EVENT TRIGGER on_drop ON sql_drop WHEN TAG IN ('DROP RULE', 'DROP CAST') EXECUTE FUNCTION audit();
CREATE EVENT TRIGGER on_off ON ddl_command_end EXECUTE FUNCTION audit();
CREATE EVENT TRIGGER on_replica ON ddl_command_end EXECUTE FUNCTION audit();
CREATE EVENT TRIGGER on_always ON table_rewrite EXECUTE FUNCTION audit();
ALTER EVENT TRIGGER on_off DISABLE;
ALTER EVENT TRIGGER on_replica ENABLE REPLICA;
ALTER EVENT TRIGGER on_always ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER on_drop IS 'watches';
SELECT lo_create(900), lo_create(77) \gset
COMMENT ON LARGE OBJECT 77 IS 'a photo';
GRANT SELECT ON LARGE OBJECT 900 TO zoo_vet;

\if :since_16
GRANT zoo_staff TO "zoo_Guest" WITH SET FALSE, INHERIT FALSE;
\endif
\if :since_17
ALTER PUBLICATION twice ADD TABLE aviary."Owl" WHERE (a > 1);
CREATE COLLATION aviary.loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
CREATE COLLATION ruled (provider = icu, locale = 'und', rules = '&a < z');
CREATE COLLATION built_in (provider = builtin, locale = 'C.UTF-8');
ALTER TABLE animal ALTER "Nick name" SET COMPRESSION lz4;
ALTER TABLE ticket SET ACCESS METHOD pile;
\endif
\if :since_18
CREATE TABLE stay (
  pen int4range CONSTRAINT has_pen NOT NULL,
  during daterange,
  a int NOT NULL NO INHERIT CHECK (a > 0) NOT ENFORCED,
  b int REFERENCES gate NOT ENFORCED,
  twice int GENERATED ALWAYS AS (a * 2) VIRTUAL,
  PRIMARY KEY (pen, during WITHOUT OVERLAPS),
  UNIQUE (pen, during WITHOUT OVERLAPS) DEFERRABLE
);
ALTER TABLE stay ADD CONSTRAINT has_b NOT NULL b NOT VALID;
CREATE TABLE stay_more () INHERITS (stay);
ALTER PUBLICATION silent SET (publish_generated_columns = stored);
ALTER DEFAULT PRIVILEGES FOR ROLE zoo_keeper GRANT SELECT ON LARGE OBJECTS TO zoo_vet;
\endif
