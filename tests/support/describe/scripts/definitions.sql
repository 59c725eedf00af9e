\sf feed()
\sf+ feed()
\sf+ feed(int, text)
\sf+   feed( int[] )  
\sf+ feed(float8, bool[], varchar)
\sf+ aviary.add
\sf+ sweep
\sf+ aviary.seg_in
\sf "Groom"
\sf feed() ; ;
\sf feed
\sf feed(
\sf feed(none)
\sf feed(int int)
\sf total
\sf it's\
\sf 999999
\sf+ 999999
\sf -
\sf
\sf ;
\sv heavy
\sv+ heavy
\sv+ aviary."All"
\sv sums;
\sv sparse
\sv pg_roles
\sv census
\sv "Reptile House"."Gecko ""G"""
\sv 999999
\sv none
\sv a.b.c.d
\sv
\set VERBOSITY verbose
\sv none
BEGIN;
SET quote_all_identifiers = on;
\sv heavy
\d+ (animal|loan|animal_id_seq)
\dAf+ perch
ROLLBACK;
