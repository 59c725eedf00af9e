-- jsonb: input, operators, functions and paths, with json for contrast.
\pset null (null)

-- jsonb sorts keys by length and then by bytes, and keeps the last of equal keys. json keeps the text.
SELECT '{"title":"Emma",  "id":1, "by":null, "id":2}'::jsonb AS normalised;
SELECT '{"title":"Emma",  "id":1, "by":null, "id":2}'::json AS verbatim;
SELECT '[1.50, 2e2, -0, 12345678901234567890123]'::jsonb AS numbers;
SELECT '"tab\t quote\" \u0041 slash\/"'::jsonb AS escapes;
SELECT 'null'::jsonb AS json_null, 'null'::jsonb IS NULL AS is_sql_null;
SELECT '{"id": 1,}'::jsonb;
SELECT '{id: 1}'::jsonb;
SELECT '["old", [1815]'::jsonb;
SELECT 'TRUE'::jsonb AS capitals;
SELECT jsonb_typeof(item) FROM jsonb_array_elements('[{}, [], "", 0, false, null]') AS item ORDER BY 1;

-- -> gives jsonb and ->> gives text. Arrays count from zero, or back from the end.
SELECT '{"title": "Emma"}'::jsonb -> 'title' AS as_jsonb, '{"title": "Emma"}'::jsonb ->> 'title' AS as_text;
SELECT '{"by": null}'::jsonb -> 'by' AS as_jsonb, '{"by": null}'::jsonb ->> 'by' AS as_text;
SELECT '{"id": 1}'::jsonb -> 'year' AS absent, '{"id": 1}'::jsonb -> 0 AS not_an_array;
SELECT '[10, 20, 30]'::jsonb -> 0 AS first, '[10, 20, 30]'::jsonb -> -1 AS last, '[10]'::jsonb -> 5 AS past;
SELECT '{"shelf": [{"id": 7}]}'::jsonb #> '{shelf,0}' AS object, '{"shelf": [{"id": 7}]}'::jsonb #>> '{shelf,0,id}' AS id;
SELECT ('{"shelf": [{"id": 7}]}'::jsonb)['shelf'][0]['id'] AS subscripted;
SELECT jsonb_extract_path_text('{"shelf": {"row": 3}}', 'shelf', 'row');

-- Containment ignores order and repeats, but not depth.
SELECT '{"id": 1, "tags": ["old", "rare"]}'::jsonb @> '{"tags": ["rare"]}' AS nested;
SELECT '[1, 2, 3]'::jsonb @> '[3, 1, 1]' AS any_order, '[1, [2]]'::jsonb @> '[2]' AS other_depth;
SELECT '{"shelf": {"row": 3}}'::jsonb @> '{"row": 3}' AS other_depth, '{}'::jsonb <@ '{"id": 1}' AS empty;
SELECT '["old"]'::jsonb @> '"old"' AS scalar_in_array;
SELECT '{"by": null}'::jsonb ? 'by' AS key, '{"by": "x"}'::jsonb ? 'x' AS value, '["x"]'::jsonb ? 'x' AS element;
SELECT '{"id": 1}'::jsonb ?| ARRAY['id', 'by'] AS any_key, '{"id": 1}'::jsonb ?& ARRAY['id', 'by'] AS all_keys;

-- Equality and order.
SELECT '{"id": 1, "by": 2}'::jsonb = '{"by": 2.0, "id": 1}' AS objects, '[1, 2]'::jsonb = '[2, 1]' AS arrays;
SELECT item FROM jsonb_array_elements('[{"id": 1}, [1], true, 10, 9, "x", null]') AS item ORDER BY item;
SELECT '{"id": 1}'::json = '{"id": 1}'::json;

-- Changing a document.
SELECT '{"id": 1, "at": {"row": 3}}'::jsonb || '{"at": {"bay": 4}, "new": true}' AS shallow_merge;
SELECT '[1]'::jsonb || '[2, 3]' AS arrays, '[1]'::jsonb || '"x"' AS with_scalar;
SELECT '{"id": 1, "by": 2}'::jsonb - 'id' AS key, '[10, 20, 30]'::jsonb - 1 AS position;
SELECT '{"id": 1, "by": 2, "at": 3}'::jsonb - ARRAY['id', 'at'] AS keys;
SELECT '{"tags": ["old", "rare"]}'::jsonb #- '{tags,0}' AS path;
SELECT '7'::jsonb - 'id';
SELECT jsonb_set('{"at": {"row": 3}}', '{at,row}', '4') AS replaced, jsonb_set('{}', '{id}', '1') AS added;
SELECT jsonb_set('{}', '{id}', '1', false) AS not_added, jsonb_set('{}', '{at,row}', '1') AS no_parent;
SELECT jsonb_insert('[10, 30]', '{1}', '20') AS before, jsonb_insert('[10, 30]', '{1}', '40', true) AS after;
SELECT jsonb_strip_nulls('{"by": null, "at": {"row": null}, "list": [null]}');

-- Building and taking apart.
SELECT jsonb_build_object('id', 1, 'tags', ARRAY['old'], 'by', NULL), jsonb_build_array(1, 'x', true);
SELECT jsonb_build_object('id', 1, 'odd');
SELECT to_jsonb('say "hi"'::text) AS string, to_jsonb(1.50) AS number, to_jsonb(date '2024-06-01') AS day;
SELECT to_jsonb(book), row_to_json(book) FROM (SELECT 'Emma' AS title, 1815 AS year) AS book;
SELECT jsonb_pretty('{"id": 1, "tags": ["old", {}]}');
SELECT key, value FROM jsonb_each('{"id": 1, "title": "Emma"}') ORDER BY key;
SELECT key, value FROM jsonb_each_text('{"by": null, "title": "Emma"}') ORDER BY key;
SELECT key FROM jsonb_object_keys('{"title": 1, "id": {"inner": 2}}') AS key ORDER BY key;
SELECT jsonb_array_length('[1, [2, 3]]');
SELECT jsonb_array_length('{"id": 1}');
SELECT id, title FROM jsonb_to_recordset('[{"id": 1, "title": "Emma"}, {"id": 2}]') AS r (id integer, title text)
  ORDER BY id;
SELECT '7.5'::jsonb::numeric AS number, 'true'::jsonb::boolean AS truth;
SELECT '"7"'::jsonb::integer;

-- SQL/JSON paths. Lax mode, the default, forgives a missing key.
SELECT jsonb_path_query_array('{"sizes": [4, 9, 16]}', '$.sizes[*] ? (@ > 5)');
SELECT jsonb_path_query_first('{"sizes": [4, 9, 16]}', '$.sizes[last] + $extra', '{"extra": 1}');
SELECT '{"sizes": [4, 9]}'::jsonb @? '$.sizes[*] ? (@ == 9)' AS found, '{"sizes": [4, 9]}'::jsonb @@ '$.sizes.size() > 2' AS holds;
SELECT jsonb_path_query_array('{"id": 1}', '$.year') AS lax;
SELECT jsonb_path_query_array('{"id": 1}', 'strict $.year') AS strict;

-- Stored documents.
CREATE TABLE jsonb_books (id integer, book jsonb);
INSERT INTO jsonb_books VALUES
  (1, '{"title": "Emma", "year": 1815, "tags": ["novel", "old"]}'),
  (2, '{"title": "Ulysses", "year": 1922, "tags": ["novel"]}'),
  (3, '{"title": "Beowulf", "year": null}'),
  (4, NULL);
SELECT id, book ->> 'title' AS title FROM jsonb_books WHERE (book ->> 'year')::integer < 1900;
SELECT id FROM jsonb_books WHERE NOT book ? 'tags';
SELECT tag, count(*) FROM jsonb_books, jsonb_array_elements_text(book -> 'tags') AS tag GROUP BY tag ORDER BY tag;
SELECT jsonb_agg(book -> 'year' ORDER BY id) FROM jsonb_books;
SELECT jsonb_object_agg(book ->> 'title', id) FROM jsonb_books WHERE book IS NOT NULL;
UPDATE jsonb_books SET book = book - 'tags' || '{"lent": true}' WHERE id = 1;
UPDATE jsonb_books SET book['at']['row'] = '3' WHERE id >= 3;
SELECT id, book FROM jsonb_books ORDER BY id;
-- An index changes no answer.
CREATE INDEX jsonb_books_contents ON jsonb_books USING gin (book);
SELECT id FROM jsonb_books WHERE book @> '{"at": {"row": 3}}' ORDER BY id;

DROP TABLE jsonb_books;
