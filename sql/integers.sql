-- smallint, integer and bigint: ranges, arithmetic, bits and casts.
\pset null (null)

-- Each type's limits are accepted, and one more is not.
SELECT '-32768'::smallint AS lowest, '32767'::smallint AS highest;
SELECT '-2147483648'::integer AS lowest, '2147483647'::integer AS highest;
SELECT '-9223372036854775808'::bigint AS lowest, '9223372036854775807'::bigint AS highest;
SELECT '32768'::smallint AS too_high;
SELECT '-2147483649'::integer AS too_low;
SELECT '9223372036854775808'::bigint AS too_high;

-- Input allows a sign, leading zeros and spaces around the digits.
SELECT ' 64 '::integer AS padded, '+64'::integer AS signed, '0064'::integer AS zeros, '-0'::integer AS zero;
SELECT '6 4'::integer;
SELECT '6.4'::integer;
SELECT 'sixty'::bigint;
SELECT ''::smallint AS empty;

-- Division truncates towards zero; a remainder has the sign of the dividend.
SELECT 23 + 5 AS sum, 23 - 5 AS difference, 23 * 5 AS product;
SELECT 23 / 5 AS both_positive, -23 / 5 AS one_negative, -23 / -5 AS both_negative;
SELECT 23 % 5 AS both_positive, -23 % 5 AS dividend_negative, 23 % -5 AS divisor_negative;
SELECT mod(23, 5), div(23, 5);
SELECT 23 / 0;
SELECT 23 % 0;
SELECT NULL::integer / 0 AS null_first;

-- Overflow is an error, never a wrap.
SELECT 30000::smallint + 3000::smallint;
SELECT 200::smallint * 200::smallint;
SELECT 2000000000 + 2000000000;
SELECT -2000000000 - 2000000000;
SELECT 50000 * 50000;
SELECT 9000000000000000000 + 9000000000000000000;
SELECT 4000000000 * 4000000000;
-- The lowest value has no opposite.
SELECT abs('-2147483648'::integer) AS opposite;
SELECT '-32768'::smallint / '-1'::smallint AS opposite;
SELECT '-2147483648'::integer % -1 AS remainder;

-- Mixed operands give the wider type.
SELECT 30000::smallint + 3000 AS widened, 2000000000 + 2000000000::bigint AS widened_further;
SELECT pg_typeof(1::smallint + 1::smallint) AS same, pg_typeof(1::smallint * 1::bigint) AS wider;
SELECT pg_typeof(1 + 1.0) AS with_numeric, pg_typeof(2 ^ 2) AS power;
SELECT 64::smallint = 64::bigint AS equal, 2147483647 < 2147483648 AS less;

-- Functions.
SELECT abs(-64), @ -64 AS operator, sign(-64);
SELECT gcd(84, 36), gcd(0, 9), gcd(-84, 36);
SELECT lcm(6, 15), lcm(0, 9);
SELECT factorial(12);
SELECT to_hex(48879), to_hex(-2);

-- Bits, in two's complement.
SELECT 12 & 10 AS conjunction, 12 | 10 AS disjunction, 12 # 10 AS exclusive, ~12 AS complement;
SELECT 3 << 4 AS shifted_left, 100 >> 3 AS shifted_right, -100 >> 3 AS keeps_sign;
SELECT 1::bigint << 40 AS wide;
SELECT 37::bit(8) AS bits, B'100101'::integer AS number;

-- A numeric rounds halves away from zero, a float to the even neighbour.
SELECT 0.5::integer AS a, 1.5::integer AS b, 2.5::integer AS c, (-2.5)::integer AS d;
SELECT 0.5::float8::integer AS a, 1.5::float8::integer AS b, 2.5::float8::integer AS c;
SELECT 40000::smallint;
SELECT 3000000000::integer;
SELECT 1e19::bigint;

-- Series.
SELECT n FROM generate_series(3, 12, 4) AS n ORDER BY n;
SELECT n FROM generate_series(2, -2, -2) AS n ORDER BY n;
SELECT count(*) AS backwards FROM generate_series(5, 4);
SELECT n FROM generate_series(1, 4, 0) AS n;

-- Stored values.
CREATE TABLE int_sizes (small smallint, medium integer, large bigint);
INSERT INTO int_sizes VALUES (32767, 2147483647, 9223372036854775807), (32767, 2147483647, 1);
INSERT INTO int_sizes VALUES (-5, '-50', -500.4), (NULL, NULL, NULL);
INSERT INTO int_sizes (small) VALUES (32768);
SELECT small, medium, large FROM int_sizes ORDER BY large;
SELECT large FROM int_sizes WHERE small < 100000 AND medium > 0 ORDER BY large;
-- sum() has a wider type than its input, so that it does not overflow.
SELECT sum(small), sum(medium), sum(large) FROM int_sizes;
SELECT pg_typeof(sum(medium)) AS of_integer, pg_typeof(sum(large)) AS of_bigint FROM int_sizes;
-- An overflow in one row leaves all rows as they were.
UPDATE int_sizes SET medium = medium + 1;
SELECT min(medium), max(medium) FROM int_sizes;

DROP TABLE int_sizes;
