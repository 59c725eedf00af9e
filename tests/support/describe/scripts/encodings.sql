\pset format unaligned
-- In Shift JIS the second byte of the first character is a backslash.
\encoding SJIS
SELECT U&'\8868\793A' AS name, U&'\8868*' AS wild, U&'"\8868\793A"' AS quoted \gset
\d :name
\dt :wild
\dt :quoted
\sv :name
SET standard_conforming_strings = off;
\d :name
\sv :name
RESET standard_conforming_strings;
\encoding LATIN1
SELECT U&'\00D1and\00FA$1' AS name \gset
\d :name
\dt
\encoding SQL_ASCII
\dt '\303\221*'
\encoding UTF8
\dt '\377'
\dt 'a\303'
