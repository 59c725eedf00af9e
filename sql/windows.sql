-- Window functions: ranking, offsets, and frames by rows, range and groups.
\pset null (null)

CREATE TABLE win_laps (id integer, team text, secs integer);
INSERT INTO win_laps VALUES
  (1, 'red', 50), (2, 'red', 53), (3, 'red', 53), (4, 'red', 58), (5, 'blue', 51), (6, 'blue', 60), (7, 'blue', NULL);

-- Ranking. Rows that sort alike are peers.
SELECT id, row_number() OVER (ORDER BY secs, id) FROM win_laps ORDER BY id;
SELECT id, secs, rank() OVER (ORDER BY secs), dense_rank() OVER (ORDER BY secs) FROM win_laps ORDER BY secs, id;
SELECT id, team, rank() OVER (PARTITION BY team ORDER BY secs) FROM win_laps ORDER BY id;
SELECT id, rank() OVER (ORDER BY secs DESC) AS nulls_first FROM win_laps ORDER BY id;
SELECT id, rank() OVER (ORDER BY secs DESC NULLS LAST) AS nulls_last FROM win_laps ORDER BY id;
SELECT id, rank() OVER () AS all_peers FROM win_laps ORDER BY id;
SELECT id, percent_rank() OVER (ORDER BY secs), cume_dist() OVER (ORDER BY secs) FROM win_laps WHERE team = 'red' ORDER BY id;
SELECT id, ntile(3) OVER (ORDER BY id), ntile(10) OVER (ORDER BY id) FROM win_laps ORDER BY id;
SELECT ntile(0) OVER (ORDER BY id) FROM win_laps;

-- Neighbours. The default is for a missing row, not for a NULL value.
SELECT id, lag(secs) OVER (ORDER BY id), lead(secs) OVER (ORDER BY id) FROM win_laps ORDER BY id;
SELECT id, lead(secs, 2, -1) OVER (ORDER BY id) FROM win_laps ORDER BY id;
SELECT id, lag(id, -1) OVER (ORDER BY id) AS backwards, lag(id, 0) OVER (ORDER BY id) AS itself FROM win_laps ORDER BY id;
SELECT id, secs - lag(secs) OVER (PARTITION BY team ORDER BY id) AS slower_by FROM win_laps ORDER BY id;

-- Without ORDER BY the frame is the partition; with it, everything up to the last peer.
SELECT id, sum(secs) OVER (), count(*) OVER () FROM win_laps ORDER BY id;
SELECT id, max(secs) OVER (PARTITION BY team), count(secs) OVER (PARTITION BY team) FROM win_laps ORDER BY id;
SELECT id, count(*) OVER (PARTITION BY secs > 52) AS alike FROM win_laps ORDER BY id;
SELECT id, sum(secs) OVER (ORDER BY id) AS running FROM win_laps ORDER BY id;
SELECT id, secs, sum(secs) OVER (ORDER BY secs) AS with_peers FROM win_laps ORDER BY secs, id;
SELECT id, first_value(secs) OVER (ORDER BY id), last_value(secs) OVER (ORDER BY id) FROM win_laps ORDER BY id;
SELECT id, nth_value(secs, 3) OVER (PARTITION BY team ORDER BY id) FROM win_laps ORDER BY id;
SELECT id, count(*) FILTER (WHERE secs > 52) OVER (ORDER BY id) FROM win_laps ORDER BY id;
SELECT id, string_agg(left(team, 1), '') OVER (ORDER BY id) FROM win_laps ORDER BY id;
SELECT id, round(100.0 * secs / sum(secs) OVER (PARTITION BY team), 1) AS share FROM win_laps ORDER BY id;

-- ROWS counts rows.
SELECT id, sum(id) OVER (ORDER BY id ROWS 1 PRECEDING) FROM win_laps ORDER BY id;
SELECT id, round(avg(secs) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING), 2) FROM win_laps ORDER BY id;
SELECT id, min(secs) OVER (ORDER BY id ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) FROM win_laps ORDER BY id;
SELECT id, last_value(id) OVER (PARTITION BY team ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
  FROM win_laps ORDER BY id;
-- A frame may be empty.
SELECT id, sum(id) OVER w, count(*) OVER w, first_value(id) OVER w FROM win_laps
  WINDOW w AS (ORDER BY id ROWS BETWEEN 2 FOLLOWING AND 3 FOLLOWING) ORDER BY id;
SELECT id, array_agg(id) OVER (ORDER BY id ROWS BETWEEN 3 PRECEDING AND 2 PRECEDING) FROM win_laps ORDER BY id;

-- RANGE measures values, and GROUPS counts sets of peers.
SELECT id, secs, count(*) OVER (ORDER BY secs RANGE BETWEEN 2 PRECEDING AND 2 FOLLOWING) FROM win_laps ORDER BY secs, id;
SELECT id, secs, max(secs) OVER (ORDER BY secs DESC RANGE 5 PRECEDING) FROM win_laps ORDER BY secs, id;
SELECT id, secs, count(*) OVER (ORDER BY secs RANGE CURRENT ROW) AS peers FROM win_laps ORDER BY secs, id;
SELECT id, count(*) OVER (ORDER BY date '2024-01-01' + secs RANGE interval '3 days' PRECEDING) FROM win_laps ORDER BY id;
SELECT id, secs, array_agg(secs) OVER (ORDER BY secs GROUPS 1 PRECEDING) FROM win_laps ORDER BY secs, id;

-- Exclusions.
SELECT id, sum(id) OVER (ORDER BY secs RANGE UNBOUNDED PRECEDING EXCLUDE CURRENT ROW) FROM win_laps ORDER BY id;
SELECT id, sum(id) OVER (ORDER BY secs RANGE UNBOUNDED PRECEDING EXCLUDE GROUP) FROM win_laps ORDER BY id;
SELECT id, sum(id) OVER (ORDER BY secs RANGE UNBOUNDED PRECEDING EXCLUDE TIES) FROM win_laps ORDER BY id;

-- Named windows, and several in one query.
SELECT id, sum(secs) OVER teams AS total, sum(secs) OVER (teams ORDER BY id) AS running FROM win_laps
  WINDOW teams AS (PARTITION BY team) ORDER BY id;
SELECT id, row_number() OVER (ORDER BY id DESC) AS back, row_number() OVER (ORDER BY team, id) AS by_team FROM win_laps ORDER BY id;

-- Windows come after WHERE and GROUP BY, and before DISTINCT and LIMIT.
SELECT id, count(*) OVER () FROM win_laps WHERE team = 'blue' ORDER BY id;
SELECT id, count(*) OVER () FROM win_laps WHERE false;
SELECT team, sum(secs), sum(sum(secs)) OVER () AS overall, rank() OVER (ORDER BY sum(secs)) FROM win_laps
  GROUP BY team ORDER BY team;
SELECT DISTINCT team, min(secs) OVER (PARTITION BY team) FROM win_laps ORDER BY team;
SELECT id, count(*) OVER () FROM win_laps ORDER BY id LIMIT 2;
SELECT id FROM win_laps ORDER BY row_number() OVER (PARTITION BY team ORDER BY id), team;
SELECT id, place FROM (SELECT id, rank() OVER (PARTITION BY team ORDER BY secs) AS place FROM win_laps) AS r
  WHERE place <= 2 ORDER BY id;
SELECT id, place FROM (SELECT id, rank() OVER (ORDER BY secs) AS place FROM win_laps) AS r WHERE id = 6;
SELECT min(id), max(id) FROM (SELECT id, id - row_number() OVER (ORDER BY id) AS run FROM win_laps WHERE secs <> 53) AS r
  GROUP BY run ORDER BY 1;

-- What is not allowed.
SELECT rank() FROM win_laps;
SELECT abs(secs) OVER () FROM win_laps;
SELECT id FROM win_laps WHERE rank() OVER (ORDER BY secs) = 1;
SELECT sum(rank() OVER (ORDER BY secs)) OVER () FROM win_laps;
SELECT count(DISTINCT secs) OVER () FROM win_laps;
SELECT nth_value(secs, 0) OVER (ORDER BY id) FROM win_laps;
SELECT sum(secs) OVER undefined FROM win_laps;
SELECT sum(secs) OVER (ORDER BY id ROWS -1 PRECEDING) FROM win_laps;
SELECT sum(secs) OVER (ORDER BY id ROWS BETWEEN CURRENT ROW AND 1 PRECEDING) FROM win_laps;
SELECT sum(secs) OVER (ORDER BY team, id RANGE 1 PRECEDING) FROM win_laps;

DROP TABLE win_laps;
