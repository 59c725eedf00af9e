-- COPY to and from the client, as text and as CSV. No file on the server is used.
\pset null (null)

CREATE TABLE copy_notes (id integer, note text, score numeric DEFAULT 0);
INSERT INTO copy_notes VALUES
  (1, 'plain', 1.50), (2, NULL, NULL), (3, '', 3), (4, E'tab\tand\nnewline', 4), (5, 'a "quote", a \', 5);

-- Text output escapes what would be taken for structure, and writes NULL as \N.
COPY (SELECT * FROM copy_notes ORDER BY id) TO STDOUT;
COPY (SELECT * FROM copy_notes ORDER BY id) TO STDOUT (DELIMITER ',', NULL 'nil');
COPY (SELECT id, score FROM copy_notes WHERE id = 1) TO STDOUT (HEADER);
COPY (SELECT * FROM copy_notes WHERE false) TO STDOUT;
COPY (SELECT true, ARRAY['a b', NULL], '\x00ff'::bytea) TO STDOUT;

-- CSV output quotes instead, and tells an empty string from NULL by quoting it.
COPY (SELECT * FROM copy_notes ORDER BY id) TO STDOUT (FORMAT csv);
COPY (SELECT id, note AS "the, note" FROM copy_notes WHERE id = 1) TO STDOUT (FORMAT csv, HEADER);
COPY (SELECT * FROM copy_notes WHERE id < 3 ORDER BY id) TO STDOUT (FORMAT csv, FORCE_QUOTE *);
COPY (SELECT * FROM copy_notes WHERE id = 1) TO STDOUT (FORMAT csv, FORCE_QUOTE (score));
COPY (SELECT * FROM copy_notes WHERE id = 5) TO STDOUT (FORMAT csv, ESCAPE '\');
COPY (SELECT 'it''s', 'a;b', 'a,b') TO STDOUT (FORMAT csv, DELIMITER ';', QUOTE '''');
COPY (SELECT 'nil', NULL) TO STDOUT (FORMAT csv, NULL 'nil');
-- The older syntax, without parentheses.
COPY (SELECT id, note FROM copy_notes WHERE id = 1) TO STDOUT WITH CSV HEADER DELIMITER AS '|';

-- A table, some of its columns, and the rows that a change returns.
DELETE FROM copy_notes WHERE id > 1;
COPY copy_notes TO STDOUT;
COPY copy_notes (score, id) TO STDOUT;
COPY (UPDATE copy_notes SET score = 2 RETURNING id, score) TO STDOUT;
DELETE FROM copy_notes;

-- Text input.
COPY copy_notes FROM STDIN;
1	plain	1.50
2	\N	\N
3		3
4	tab\there	4
5	\101\x42 \\N	5
\.
SELECT id, note, length(note), score FROM copy_notes ORDER BY id;
DELETE FROM copy_notes;
-- A column that is not listed gets its default.
COPY copy_notes (note, id) FROM STDIN (DELIMITER '|', NULL '-');
a\|b|1
-|2
\.
COPY copy_notes (id) FROM STDIN WHERE id % 2 = 1;
3
4
5
\.
COPY copy_notes FROM STDIN;
\.
SELECT * FROM copy_notes ORDER BY id;
DELETE FROM copy_notes;

-- CSV input.
COPY copy_notes FROM STDIN (FORMAT csv, HEADER);
this line,is,skipped
1,"a ""quote"", a comma",1
2,,
3,"",3
4,"two
lines",4
5, spaces stay ,"5"
6,back\slash,6
\.
SELECT id, note, length(note), score FROM copy_notes ORDER BY id;
DELETE FROM copy_notes;
COPY copy_notes (id, note) FROM STDIN (FORMAT csv, FORCE_NOT_NULL (note));
1,
\.
COPY copy_notes (id, note) FROM STDIN (FORMAT csv, FORCE_NULL (note));
2,""
\.
COPY copy_notes (id, note) FROM STDIN (FORMAT csv, HEADER match);
id,note
3,matched
\.
SELECT id, note FROM copy_notes ORDER BY id;
DELETE FROM copy_notes;

-- One bad line refuses the whole load, and the error says which.
COPY copy_notes FROM STDIN;
1	good	1
two	bad	2
\.
COPY copy_notes FROM STDIN;
1	too few
\.
COPY copy_notes FROM STDIN;
1	too	3	many
\.
COPY copy_notes (id, note) FROM STDIN (FORMAT csv, HEADER match);
id,remark
\.
SELECT count(*) FROM copy_notes;

-- A load is part of its transaction.
BEGIN;
COPY copy_notes (id) FROM STDIN;
7
\.
SELECT count(*) FROM copy_notes;
ROLLBACK;
SELECT count(*) FROM copy_notes;

-- Constraints hold.
CREATE TABLE copy_keys (id integer PRIMARY KEY, size integer CHECK (size > 0));
COPY copy_keys FROM STDIN;
1	5
1	6
\.
COPY copy_keys FROM STDIN;
2	0
\.
COPY copy_keys FROM STDIN;
\N	5
\.
SELECT count(*) FROM copy_keys;
DROP TABLE copy_keys;

-- Bad commands.
COPY copy_absent TO STDOUT;
COPY copy_notes (id, absent) TO STDOUT;
COPY copy_notes (id, id) TO STDOUT;
COPY copy_notes TO STDOUT (FORMAT yaml);
COPY copy_notes TO STDOUT (DELIMITER '::');
COPY copy_notes TO STDOUT (FORMAT csv, DELIMITER '"');
COPY copy_notes TO STDOUT (COLOUR 'red');
COPY (DELETE FROM copy_notes) TO STDOUT;

DROP TABLE copy_notes;
