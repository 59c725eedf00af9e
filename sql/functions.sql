-- Functions, procedures and triggers, in SQL and PL/pgSQL. Each section has its own objects.
\pset null (null)

-- Arguments by position, by name and by default.
CREATE FUNCTION fn_area(width integer, height integer DEFAULT 2) RETURNS integer LANGUAGE sql AS 'SELECT width * $2';
SELECT fn_area(3, 4) AS positional, fn_area(3) AS by_default, fn_area(height => 5, width => 1) AS named;
SELECT fn_area(1.5);
CREATE FUNCTION fn_area(width integer, height integer) RETURNS integer LANGUAGE sql AS 'SELECT 0';
CREATE OR REPLACE FUNCTION fn_area(width integer, height integer DEFAULT 2) RETURNS integer RETURN width * height / 2;
SELECT fn_area(3, 4) AS replaced;
DROP FUNCTION fn_area;

-- Overloading. A strict function is not called for NULL.
CREATE FUNCTION fn_kind(integer) RETURNS text LANGUAGE sql STRICT AS $$ SELECT 'integer' $$;
CREATE FUNCTION fn_kind(text) RETURNS text LANGUAGE sql AS $$ SELECT 'text' $$;
SELECT fn_kind(1) AS number, fn_kind('1') AS literal, fn_kind(1::smallint) AS widened;
SELECT fn_kind(NULL::integer) AS strict, fn_kind(NULL::text) AS called;
DROP FUNCTION fn_kind;
DROP FUNCTION fn_kind(integer);
DROP FUNCTION fn_kind(text);

-- Several results, several rows, and any number of arguments of any type.
CREATE FUNCTION fn_divide(a integer, b integer, OUT whole integer, OUT rest integer) LANGUAGE sql AS 'SELECT a / b, a % b';
SELECT fn_divide(17, 5);
SELECT * FROM fn_divide(17, 5);
DROP FUNCTION fn_divide;
CREATE FUNCTION fn_squares(upto integer) RETURNS TABLE (n integer, square integer) LANGUAGE sql
  AS 'SELECT i, i * i FROM generate_series(1, upto) AS i';
SELECT * FROM fn_squares(4) WHERE n > 1 ORDER BY n;
DROP FUNCTION fn_squares;
CREATE FUNCTION fn_last(VARIADIC items anyarray) RETURNS anyelement LANGUAGE sql AS 'SELECT items[cardinality(items)]';
SELECT fn_last(1, 2, 3) AS number, fn_last(VARIADIC ARRAY['a', 'b']) AS word;
DROP FUNCTION fn_last;

-- A function may call itself, and may change tables.
CREATE FUNCTION fn_digits(n integer) RETURNS integer LANGUAGE sql
  AS 'SELECT CASE WHEN n < 10 THEN 1 ELSE 1 + fn_digits(n / 10) END';
SELECT fn_digits(7) AS one, fn_digits(40961) AS five;
DROP FUNCTION fn_digits;
CREATE TABLE fn_log (entry text);
CREATE FUNCTION fn_note(entry text) RETURNS text LANGUAGE sql AS 'INSERT INTO fn_log VALUES ($1) RETURNING upper($1)';
SELECT fn_note('called');
SELECT entry FROM fn_log;
DROP FUNCTION fn_note;
DROP TABLE fn_log;

-- PL/pgSQL: variables, branches and loops.
CREATE FUNCTION fn_collatz(n integer) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
  steps integer := 0;
BEGIN
  WHILE n <> 1 LOOP
    IF n % 2 = 0 THEN n := n / 2; ELSE n := 3 * n + 1; END IF;
    steps := steps + 1;
  END LOOP;
  RETURN steps;
END $$;
SELECT n, fn_collatz(n) FROM (VALUES (1), (6), (27)) AS v (n) ORDER BY n;
DROP FUNCTION fn_collatz;
CREATE FUNCTION fn_odds(upto integer) RETURNS SETOF integer LANGUAGE plpgsql AS $$
BEGIN
  FOR i IN 1..upto LOOP
    CONTINUE WHEN i % 2 = 0;
    RETURN NEXT i;
  END LOOP;
  RETURN QUERY SELECT 99;
END $$;
SELECT n FROM fn_odds(5) AS n ORDER BY n;
DROP FUNCTION fn_odds;

-- PL/pgSQL: queries, dynamic SQL and exceptions.
CREATE TABLE fn_jars (id integer, sweets integer);
INSERT INTO fn_jars VALUES (1, 10), (2, 0);
DO $$
DECLARE
  jar record;
  total integer;
BEGIN
  FOR jar IN SELECT * FROM fn_jars ORDER BY id LOOP
    RAISE NOTICE 'jar % holds %', jar.id, jar.sweets;
  END LOOP;
  SELECT sweets INTO total FROM fn_jars WHERE id = 9;
  RAISE NOTICE 'found: %, value: %', FOUND, total;
  EXECUTE format('SELECT sum(sweets) + $1 FROM %I', 'fn_jars') INTO total USING 5;
  RAISE NOTICE 'total: %', total;
END $$;
-- Catching an error undoes what its block did.
DO $$
BEGIN
  UPDATE fn_jars SET sweets = sweets + 1 WHERE id = 1;
  BEGIN
    DELETE FROM fn_jars WHERE id = 1;
    PERFORM 1 / sweets FROM fn_jars;
  EXCEPTION WHEN division_by_zero THEN
    RAISE NOTICE 'caught %: %', SQLSTATE, SQLERRM;
  END;
END $$;
SELECT * FROM fn_jars ORDER BY id;
DO $$ DECLARE one integer; BEGIN SELECT id INTO STRICT one FROM fn_jars WHERE id = 9; END $$;

-- A procedure may commit and roll back.
CREATE PROCEDURE fn_refill(INOUT added integer) LANGUAGE plpgsql AS $$
BEGIN
  UPDATE fn_jars SET sweets = sweets + added;
  COMMIT;
  DELETE FROM fn_jars;
  ROLLBACK;
  added := added * 2;
END $$;
CALL fn_refill(3);
SELECT * FROM fn_jars ORDER BY id;
SELECT fn_refill(3);
DROP PROCEDURE fn_refill;
DROP TABLE fn_jars;

-- A BEFORE trigger may change a row or skip it; an AFTER trigger sees what was stored.
CREATE TABLE fn_words (word text);
CREATE FUNCTION fn_tidy() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  IF NEW.word = '' THEN RETURN NULL; END IF;
  NEW.word := lower(NEW.word);
  RETURN NEW;
END $$;
CREATE FUNCTION fn_report() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  RAISE NOTICE '% % for each %: % to %', TG_WHEN, TG_OP, TG_LEVEL, OLD, NEW;
  RETURN NULL;
END $$;
CREATE TRIGGER tidy BEFORE INSERT OR UPDATE ON fn_words FOR EACH ROW EXECUTE FUNCTION fn_tidy();
CREATE TRIGGER changed AFTER UPDATE ON fn_words FOR EACH ROW WHEN (OLD.word <> NEW.word) EXECUTE FUNCTION fn_report();
CREATE TRIGGER deleted AFTER DELETE ON fn_words FOR EACH STATEMENT EXECUTE FUNCTION fn_report();
INSERT INTO fn_words VALUES ('Toffee'), ('');
SELECT word FROM fn_words;
UPDATE fn_words SET word = 'TOFFEE';
UPDATE fn_words SET word = 'Fudge';
DELETE FROM fn_words WHERE false;
DROP TRIGGER tidy ON fn_words;
INSERT INTO fn_words VALUES ('Mint') RETURNING word;
DROP TABLE fn_words;
DROP FUNCTION fn_report;
DROP FUNCTION fn_tidy;
