SELECT $1::int + 1, $2::text \bind 1 'two words' \g
SELECT $1::int \bind 5
;
SELECT $1::int AS n \bind 1 \bind 2 \gset
\echo :n
SELECT $1 \bind \g
SELECT 1 \; SELECT 2 \bind \g
SELECT $1::int \bind 3 \gdesc
SELECT 'SELECT 7' WHERE $1 \bind true \gexec
SELECT $1::int * 2 \parse twice
\bind_named twice 21 \g
\bind_named twice 1 2 \g
\bind_named
\parse
\close_prepared
\close_prepared twice
\bind_named twice 1 \g
\r
\endpipeline
\flush
\echo :ERROR
\sendpipeline
\getresults
\startpipeline
SELECT $1::int \bind 1 \sendpipeline
SELECT 2;
\echo :PIPELINE_COMMAND_COUNT :PIPELINE_SYNC_COUNT :PIPELINE_RESULT_COUNT
\syncpipeline
SELECT 1/0;
SELECT 3;
SELECT 4;
\flushrequest
\flush
\echo :PIPELINE_COMMAND_COUNT :PIPELINE_SYNC_COUNT :PIPELINE_RESULT_COUNT
\getresults 1
\getresults -1
\getresults 3
\getresults 1
SELECT 5 \g
\gset
\gexec
\gdesc
\watch 1
\sendpipeline
\syncpipeline
SELECT generate_series(1, 3);
\endpipeline
\echo :PIPELINE_COMMAND_COUNT :PIPELINE_SYNC_COUNT :PIPELINE_RESULT_COUNT :ERROR :ROW_COUNT
\set FETCH_COUNT 2
\startpipeline
SELECT generate_series(8, 11);
SELECT generate_series(8, 11);
\endpipeline
\unset FETCH_COUNT
\startpipeline
COPY (SELECT 1) TO STDOUT;
\endpipeline
\echo not reached
