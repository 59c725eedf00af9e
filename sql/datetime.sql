-- Dates, times, timestamps, intervals and time zones.
\pset null (null)
SET DateStyle = 'ISO, YMD';
SET IntervalStyle = 'postgres';
SET TimeZone = 'UTC';

-- Dates.
SELECT date '2024-02-29' AS iso, date '20240229' AS compact, date 'February 29, 2024' AS spelled;
SELECT date '0044-03-15 BC' AS ancient, date 'epoch' AS epoch, date 'infinity' AS endless;
SELECT date '2023-02-29';
SELECT date '2100-02-29';
SELECT date 'someday';
SELECT make_date(2024, 12, 31);
SELECT make_date(2024, 4, 31);
SELECT date '2024-02-28' + 2 AS later, date '2024-01-01' - 1 AS earlier;
SELECT date '2025-01-01' - date '2024-01-01' AS days;
SELECT date '2024-01-01' + date '2024-01-02';

-- Times wrap round at midnight.
SELECT time '07:05' AS short, time '7:05:09.250 PM' AS afternoon, time '24:00' AS end_of_day;
SELECT time '07:61';
SELECT time '23:30' + interval '45 minutes' AS wrapped, time '07:05' - time '09:00' AS difference;
SELECT time(1) '07:05:09.26' AS rounded, timetz '07:05+05:30' AS with_offset;

-- Timestamps have microseconds. Without a time zone, an offset is ignored.
SELECT timestamp '2024-06-01T07:05:09.1234567' AS rounded, timestamp '2024-06-01 07:05+09' AS no_offset;
SELECT timestamp(0) '2024-12-31 23:59:59.6' AS carried;
SELECT date '2024-06-01' + time '07:05' AS combined;
SELECT timestamp '2024-06-01 07:05'::date AS day, timestamp '2024-06-01 07:05'::time AS clock;
SELECT timestamp '2024-06-03 06:00' - timestamp '2024-06-01 07:05' AS difference;
SELECT date '2024-06-01' = timestamp '2024-06-01 00:00' AS midnight, isfinite(timestamp '-infinity');
-- Adding months stops at the end of a shorter month.
SELECT date '2024-01-31' + interval '1 month' AS short, date '2024-02-29' + interval '1 year' AS leap;
SELECT age(timestamp '2024-06-01', timestamp '1999-12-25');
SELECT (date '2024-06-01', date '2024-06-10') OVERLAPS (date '2024-06-10', date '2024-06-20') AS touching;

-- An interval keeps months, days and time apart.
SELECT interval '1 year 14 months 40 days 30 hours' AS mixed;
SELECT interval '1.5 months' AS fraction, interval '2 weeks ago' AS negative, interval 'P1Y2M3DT4H' AS iso;
SELECT interval '90' minute AS qualified, make_interval(days => 3, secs => 1.5);
SELECT interval '1 day 2 hours' * 2.5 AS product, interval '1 month' / 4 AS quotient;
SELECT interval '1 day' - interval '1 hour' AS mixed_signs;
SELECT interval '1 month' = interval '30 days' AS month, interval '1 day' = interval '24 hours' AS day;
SELECT justify_hours(interval '50 hours'), justify_days(interval '65 days');
SELECT interval 'a while';

-- Fields and truncation.
SELECT extract(year FROM date '2024-08-17') AS year, extract(quarter FROM date '2024-08-17') AS quarter;
SELECT extract(dow FROM date '2024-08-18') AS sunday, extract(isodow FROM date '2024-08-18') AS iso_sunday;
SELECT extract(week FROM date '2024-12-30') AS week, extract(isoyear FROM date '2024-12-30') AS of_year;
SELECT extract(second FROM time '07:05:09.25') AS seconds, date_part('doy', date '2024-12-31') AS day;
SELECT extract(epoch FROM timestamp '2024-01-01') AS instant, extract(epoch FROM interval '1 day') AS span;
SELECT extract(hour FROM date '2024-08-17');
SELECT date_trunc('month', timestamp '2024-08-17 07:05'), date_trunc('week', timestamp '2024-08-17 07:05');
SELECT date_bin('15 minutes', timestamp '2024-08-17 07:44', timestamp '2024-01-01');

-- Formatting and parsing.
SELECT to_char(timestamp '2024-08-07 19:05:09', 'YYYY/MM/DD HH24:MI:SS') AS digits;
SELECT to_char(timestamp '2024-08-07 19:05:09', 'FMDay, FMDDth Mon "at" FMHH12 am') AS words;
SELECT to_date('07.08.2024', 'DD.MM.YYYY'), to_timestamp('2024-08-07 7pm', 'YYYY-MM-DD HH12am');
SELECT to_date('32.08.2024', 'DD.MM.YYYY');
SELECT to_timestamp(1700000000);

-- A timestamptz is an instant, shown in the session's time zone.
SELECT timestamptz '2024-06-01 12:00+05:30' AS by_offset, timestamptz '2024-06-01 12:00 Asia/Tokyo' AS by_name;
SELECT timestamptz '2024-06-01 12:00+00' AT TIME ZONE 'Europe/Berlin' AS wall_clock;
SELECT timestamp '2024-01-01 12:00' AT TIME ZONE 'Europe/Berlin' AS instant;
SELECT timestamp '2024-01-01 12:00' AT TIME ZONE 'Atlantis/Harbour';
SET TimeZone = 'Europe/Berlin';
-- The clocks went forward on 31 March 2024, so that day had 23 hours and no 02:30.
SELECT timestamptz '2024-03-30 12:00' + interval '1 day' AS a_day,
       timestamptz '2024-03-30 12:00' + interval '24 hours' AS hours;
SELECT timestamptz '2024-03-31 02:30' AS skipped, timestamptz '2024-10-27 02:30' AS repeated;
SET TimeZone = 'UTC';

-- Stored values.
CREATE TABLE time_events (name text, day date, began timestamptz, took interval);
INSERT INTO time_events VALUES
  ('launch', '2024-03-01', '2024-03-01 09:00+01', '90 minutes'),
  ('review', '2024-03-15', '2024-03-15 23:30-05', '1 day'),
  ('close', '2024-04-02', '2024-04-02 08:00+00', NULL);
SELECT name, day, began, began + took AS ended FROM time_events ORDER BY began;
SELECT name FROM time_events WHERE began::date <> day;
SELECT min(day), max(began), sum(took), avg(took) FROM time_events;
SELECT d FROM generate_series(timestamp '2024-01-31', '2024-04-01', '1 month') AS d ORDER BY d;
SELECT now() = current_timestamp AS same_clock, current_date > date '2024-01-01' AS in_the_present;

-- Other output styles.
SET DateStyle = 'SQL, DMY';
SET IntervalStyle = 'iso_8601';
SELECT date '03/04/2024' AS day_first, timestamp '2024-04-03 07:05' AS stamp, interval '1 day 90 minutes' AS span;

DROP TABLE time_events;
