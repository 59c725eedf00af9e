-- numeric: exact decimals, their scale, rounding and formatting.
\pset null (null)

-- A value keeps the digits that it was written with.
SELECT 7.250 AS trailing_zero, 007.25 AS leading_zeros, .25 AS no_units, 7. AS no_fraction;
SELECT 7.25e3 AS scaled_up, 7.25e-3 AS scaled_down, -0.00 AS zero;
SELECT 98765432109876543210987654321.0123456789 AS long;
SELECT ' +7.25 '::numeric AS padded;
SELECT '7,25'::numeric;
SELECT '7.2.5'::numeric;

-- Arithmetic is exact. A sum has the larger scale, and a product both scales together.
SELECT 0.1 + 0.2 AS sum, 0.1 + 0.2 = 0.3 AS exact;
SELECT 7.25 + 1.125 AS sum, 7.25 - 7.250 AS difference;
SELECT 7.25 * 1.10 AS product;
SELECT 99999999999999999999 + 1 AS carried;
SELECT 123456789123456789 * 987654321987654321.5 AS product;
-- A quotient has at least sixteen significant digits.
SELECT 1.0 / 7 AS seventh;
SELECT 100000.0 / 7 AS larger, 10.0 / 4 AS terminating;
SELECT 7.25 % 2 AS positive, -7.25 % 2 AS negative, div(7.25, 2);
SELECT 7.25 / 0;
SELECT 7.25 % 0.0;

-- Scale does not count in comparisons.
SELECT 7.25 = 7.2500 AS equal, 7.25 < 7.2501 AS less, 7.0 = 7 AS with_integer;
SELECT count(DISTINCT n) FROM (VALUES (7.0), (7.00), (7)) AS v (n);
SELECT scale(7.2500), min_scale(7.2500), trim_scale(7.2500);

-- Halves round away from zero.
SELECT round(6.5) AS up, round(7.5) AS also_up, round(-6.5) AS down;
SELECT round(1234.5678, 2) AS cents, round(1234.5678, -2) AS hundreds, round(1.5, 3) AS padded;
SELECT trunc(1234.5678) AS whole, trunc(-1234.5678, 2) AS cents, trunc(1299.9, -2) AS hundreds;
SELECT ceil(6.1), ceil(-6.9), floor(6.9), floor(-6.1);
SELECT abs(-7.250), sign(-7.25), sign(0.0);

-- Precision and scale round the value, then limit it.
SELECT 7.255::numeric(5, 2) AS rounded, 7::numeric(5, 2) AS padded, 7.5::numeric(5) AS whole;
SELECT 999.994::numeric(5, 2) AS fits;
SELECT 999.995::numeric(5, 2) AS rounds_out_of_range;
SELECT 0.0725::numeric(3, 3) AS fraction_only;
SELECT 7250::numeric(2, -2) AS negative_scale;
SELECT 7::numeric(0);
SELECT 7.25::decimal(4, 1) AS other_name;

-- Roots, powers and logarithms.
SELECT round(sqrt(2.0), 10) AS root;
SELECT round(1.05 ^ 10, 8) AS compound;
SELECT round(ln(10.0), 10) AS natural, round(log(2.0, 1024.0), 4) AS binary;
SELECT round(exp(1.0), 10) AS e;
SELECT sqrt(-7.25);
SELECT ln(0.00);
SELECT gcd(1.5, 2.25), lcm(1.5, 2.25);
SELECT width_bucket(7.25, 0, 10, 4) AS inside, width_bucket(10.0, 0, 10, 4) AS above;

-- NaN equals itself and sorts above everything, infinity included.
SELECT 'NaN'::numeric + 7 AS sum, 'NaN'::numeric = 'nan'::numeric AS equal;
SELECT 'Infinity'::numeric - 7 AS still, 'Infinity'::numeric - 'Infinity'::numeric AS undefined;
SELECT n FROM (VALUES ('NaN'::numeric), (7), ('-Infinity'), ('Infinity')) AS v (n) ORDER BY n;
SELECT 'NaN'::numeric::integer AS not_a_number;
SELECT 'Infinity'::numeric(5, 2) AS unbounded;

-- Formatting and parsing.
SELECT to_char(1234567.891, '9,999,999.99') AS grouped;
SELECT to_char(7.5, '000.00') AS zeros, to_char(7.5, 'FM999.99') AS compact;
SELECT to_char(-7.5, '99.9MI') AS trailing_sign, to_char(7.5, 'S99.9') AS always_signed;
SELECT to_char(7250, '99') AS too_wide, to_char(1987, 'FMRN') AS roman;
SELECT to_number('-7,250.75', 'S9,999.99');

-- Stored values.
CREATE TABLE num_prices (item text, price numeric(6, 2), weight numeric);
INSERT INTO num_prices VALUES ('tea', 3.499, 0.125), ('rice', 12, 5), ('salt', '0.8', 0.50);
INSERT INTO num_prices VALUES ('gold', 10000, 1);
SELECT item, price, weight FROM num_prices ORDER BY price;
SELECT item, price * weight AS product, round(price / weight, 3) AS per_unit FROM num_prices ORDER BY item;
SELECT sum(price), avg(price), min(weight), max(weight) FROM num_prices;
UPDATE num_prices SET price = price * 1.175;
SELECT item, price FROM num_prices ORDER BY item;
SELECT item FROM num_prices WHERE weight = 0.5;
SELECT price::integer AS whole, price::float8 AS approximate, price::text AS spelled
  FROM num_prices ORDER BY price;
SELECT n FROM generate_series(0.5, 1.6, 0.25) AS n ORDER BY n;

DROP TABLE num_prices;
