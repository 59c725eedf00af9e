-- A command that fails discards the rest of its line.
\d none \\ \echo next
\dx+ none \\ \echo next
\set QUIET off
\d none \\ \echo next
\dt none \\ \echo next
\di none \dv none \dm none \ds none \dE none \dtv none
\dP none
\dx+ none \\ \echo next
\dF+ none \\ \echo next
\dFp+ none \\ \echo next
\dRp+ none \\ \echo next
\drds none \\ \echo next
\drds none none
\dfaq \\ \echo next
\dfnf feed -
\dfnd feed -
\dt ( \\ \echo next
\dt a.b.c.d \\ \echo next
\echo :ERROR :SQLSTATE :ROW_COUNT :LAST_ERROR_MESSAGE
SET search_path = '';
\d
\dt
\dE
\dti
BEGIN;
SELECT 1 / 0;
\d animal
\dt
\sf feed()
\sv heavy
ROLLBACK;
SET ROLE zoo_vet;
\d+ shut.secret
\dt+ shut.*
\dRs
\dRs+
\deu+
\l+ template0
\db+ zoo_annex
\dconfig data_directory
\sv shut.secret
RESET ROLE;
\c template1
\dRp+
\dRs
