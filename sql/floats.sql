-- real and double precision. Results that depend on the maths library are rounded.
\pset null (null)

-- Output is the shortest text that reads back as the same value.
SELECT 0.1::float8 AS tenth, 0.1::real AS single;
SELECT 0.1::float8 + 0.2::float8 AS sum;
SELECT 0.1::real::float8 AS widened;
SELECT 1::float8 / 3 AS double_third, 1::real / 3::real AS single_third;
SELECT 2.50::float8 AS no_trailing_zero, 250::float8 AS no_point;
-- An exponent appears from 1e15 (1e6 for real) and below 1e-4.
SELECT 1e14::float8 AS plain, 1e15::float8 AS with_exponent;
SELECT 1e5::real AS plain, 1e6::real AS with_exponent;
SELECT 0.0001::float8 AS plain, 0.00001::float8 AS with_exponent;

-- Input.
SELECT ' 6.5 '::float8 AS padded, '+.65E1'::float8 AS exponent;
SELECT '1.7976931348623157e308'::float8 AS highest, '5e-324'::float8 AS tiniest;
SELECT '3.4028235e38'::real AS highest;
SELECT '2e308'::float8;
SELECT '2e-330'::float8;
SELECT '4e38'::real;
SELECT '6.5kg'::float8;
SELECT pg_typeof(1::float) AS bare, pg_typeof(1::float(24)) AS narrow, pg_typeof(1::float(25)) AS wide;

-- Precision runs out.
SELECT 16777217::real AS past_24_bits;
SELECT 9007199254740993::float8 AS past_53_bits;
SELECT 1e16::float8 + 1 = 1e16::float8 AS absorbed;
SELECT 0.1::real = 0.1::float8 AS inexact, 0.5::real = 0.5::float8 AS exact;

-- Unlike IEEE 754, overflow, underflow and division by zero are errors.
SELECT 6.5::float8 * 4 AS product, 6.5::float8 / 4 AS quotient, 6.5::float8 - 4 AS difference;
SELECT 1e200::float8 * 1e200::float8;
SELECT 1e-200::float8 * 1e-200::float8;
SELECT 3e38::real + 3e38::real;
SELECT 6.5::float8 / 0;
SELECT 6.5::float8 % 2::float8;

-- Special values. NaN equals itself and is greater than everything else.
SELECT 'inf'::float8 AS positive, '-INFINITY'::float8 AS negative, 'nan'::float8 AS not_a_number;
SELECT 'inf'::float8 + 1 AS still, 1 / 'inf'::float8 AS vanishes;
SELECT 'inf'::float8 - 'inf'::float8 AS difference, 'inf'::float8 * 0 AS product;
SELECT 'nan'::float8 = 'nan'::float8 AS equal, 'nan'::float8 > 'inf'::float8 AS greater;
SELECT '-0'::float8 AS negative_zero, '-0'::float8 = 0 AS equal;

-- Halves round to the even neighbour.
SELECT round(6.5::float8) AS down, round(7.5::float8) AS up, round(-6.5::float8) AS negative;
SELECT trunc(-6.9::float8), ceil(-6.9::float8), floor(-6.1::float8);
SELECT abs(-6.5::float8), sign(-6.5::float8);
SELECT round(6.55::float8, 1);

-- Functions.
SELECT sqrt(6.25::float8), |/ 144::float8 AS operator;
SELECT round(cbrt(125::float8)::numeric, 9) AS cube_root;
SELECT power(2::float8, 10), 2::float8 ^ -2 AS reciprocal, 0::float8 ^ 0 AS by_convention;
SELECT round(exp(2::float8)::numeric, 9) AS exponential, round(ln(2::float8)::numeric, 9) AS logarithm;
SELECT pi(), round(degrees(pi() / 4)::numeric, 9) AS eighth_turn;
SELECT round(sin(1::float8)::numeric, 9) AS sine, round(atan2(1::float8, 2)::numeric, 9) AS angle;
SELECT sind(30) AS sine, cosd(60) AS cosine, tand(45) AS tangent;
SELECT sqrt(-6.5::float8);
SELECT ln(-6.5::float8);
SELECT (-8)::float8 ^ 0.5::float8;
SELECT acos(1.5::float8);

-- Casts.
SELECT 6.7::float8::integer AS rounded, 1e18::float8::bigint AS large;
SELECT (1::float8 / 3)::numeric AS fifteen_digits, (1::real / 3::real)::numeric AS six_digits;
SELECT 3e9::float8::integer;
SELECT 'nan'::float8::bigint AS not_a_number;
SELECT 1e39::float8::real;
SELECT pg_typeof(1::real + 1::real) AS same, pg_typeof(1::real + 1) AS with_integer;

-- Stored values.
CREATE TABLE float_readings (id integer, reading double precision);
INSERT INTO float_readings VALUES (1, 2.5), (2, -0.125), (3, 1024), (4, NULL);
SELECT sum(reading), avg(reading), min(reading), max(reading) FROM float_readings;
INSERT INTO float_readings VALUES (5, 'NaN'), (6, 'Infinity'), (7, '-Infinity'), (8, 'NaN');
SELECT id, reading FROM float_readings ORDER BY reading, id;
SELECT id FROM float_readings WHERE reading > 1000 ORDER BY id;
SELECT sum(reading), min(reading), max(reading), count(DISTINCT reading) FROM float_readings;

DROP TABLE float_readings;
