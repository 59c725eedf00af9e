-- Enums, domains, composite types, ranges, uuid, bytea, bit strings and network addresses.
\pset null (null)

-- An enum sorts in the order of its definition.
CREATE TYPE type_size AS ENUM ('small', 'medium', 'large');
SELECT 'small'::type_size < 'large' AS by_position, 'small'::type_size::text < 'large' AS by_spelling;
SELECT 'Small'::type_size;
ALTER TYPE type_size ADD VALUE 'tiny' BEFORE 'small';
ALTER TYPE type_size RENAME VALUE 'medium' TO 'regular';
SELECT enum_range(NULL::type_size), enum_first(NULL::type_size);
CREATE TABLE type_cups (size type_size);
INSERT INTO type_cups VALUES ('large'), ('tiny'), ('regular');
SELECT size FROM type_cups ORDER BY size;
SELECT max(size) FROM type_cups;
DROP TYPE type_size;
DROP TABLE type_cups;
DROP TYPE type_size;

-- A domain is a type with a default and constraints.
CREATE DOMAIN type_percent AS integer DEFAULT 50 NOT NULL CHECK (VALUE BETWEEN 0 AND 100);
SELECT 80::type_percent + 80 AS sum_is_an_integer;
SELECT 101::type_percent;
SELECT NULL::type_percent;
CREATE TABLE type_tanks (id integer, level type_percent);
INSERT INTO type_tanks (id) VALUES (1) RETURNING level;
UPDATE type_tanks SET level = level * 3;
ALTER DOMAIN type_percent ADD CHECK (VALUE < 10);
DROP TABLE type_tanks;
DROP DOMAIN type_percent;

-- Composite types.
CREATE TYPE type_address AS (street text, number integer);
SELECT ROW('Mill Lane', 7)::type_address AS built, '(Quay,)'::type_address AS parsed;
SELECT ('("Mill Lane",7)'::type_address).*;
SELECT '(Quay,7,extra)'::type_address;
CREATE TABLE type_homes (id integer, address type_address);
INSERT INTO type_homes VALUES (1, ('Quay', 9)), (2, ('Quay', 3));
UPDATE type_homes SET address.number = (address).number + 1 WHERE id = 2;
SELECT id, address, (address).number FROM type_homes ORDER BY address;
DROP TABLE type_homes;
DROP TYPE type_address;

-- A range of a discrete type is brought to the form [low, high).
SELECT '(2,7]'::int4range AS discrete, '(2,7]'::numrange AS continuous;
SELECT int4range(4, 4) AS nothing, int4range(4, NULL) AS unbounded;
SELECT int4range(7, 2);
SELECT lower(int4range(2, 7)), upper(int4range(2, 7)), upper_inc(int4range(2, 7)), isempty(int4range(2, 7));
SELECT int4range(2, 7) @> 2 AS low_end, int4range(2, 7) @> 7 AS high_end;
SELECT int4range(2, 7) && int4range(7, 9) AS overlap, int4range(2, 7) -|- int4range(7, 9) AS adjacent;
SELECT int4range(2, 7) + int4range(5, 9) AS joined, int4range(2, 7) * int4range(5, 9) AS shared;
SELECT int4range(2, 9) - int4range(5, 12) AS remainder, int4range(2, 4) << int4range(6, 9) AS left_of;
SELECT daterange('2024-02-01', '2024-03-01') @> date '2024-02-29' AS leap_day;
SELECT int4range(2, 4) + int4range(6, 9);
SELECT '{[2,4), [3,6), [8,9)}'::int4multirange AS merged;

-- uuid.
SELECT '{0F1E2D3C-4B5A-6978-8796-A5B4C3D2E1F0}'::uuid AS braces, '0f1e2d3c4b5a69788796a5b4c3d2e1f0'::uuid AS bare;
SELECT '0f1e2d3c-4b5a'::uuid;
SELECT gen_random_uuid() <> gen_random_uuid() AS fresh, substr(gen_random_uuid()::text, 15, 1) AS version;

-- bytea.
SELECT '\xC0FFEE'::bytea AS hex, 'a\000b'::bytea AS escaped, length('a\000b'::bytea);
SELECT '\xc0ff'::bytea || '\xee'::bytea AS joined, substring('\xc0ffee'::bytea FROM 2 FOR 1) AS part;
SELECT get_byte('\xc0ffee', 2), set_byte('\xc0ffee', 0, 0);
SELECT sha256('harbour');
SELECT '\xc0f'::bytea;

-- Bit strings.
SELECT B'1100' & B'1010' AS conjunction, B'1100' || B'01' AS joined, B'1100' >> 1 AS shifted, X'C5' AS hex;
SELECT bit_count(B'1101'), get_bit(B'1101', 2), length(B'1101'::varbit);
SELECT B'1101'::bit(2) AS cut, B'1101'::bit(6) AS padded;
SELECT B'1100' | B'10';

-- Network addresses.
SELECT inet '192.0.2.77/26' AS address, network('192.0.2.77/26'), broadcast('192.0.2.77/26');
SELECT inet '192.0.2.77' << cidr '192.0.2.64/26' AS inside, inet '192.0.2.77' + 3 AS later;
SELECT inet '2001:0DB8:0:0:0:0:0:0007' AS shortened;
SELECT macaddr '00-00-5E-00-53-01' AS hardware;
SELECT cidr '192.0.2.77/26';
