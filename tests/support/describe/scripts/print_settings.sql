\set show '\\d+ (diary|heavy|animal_id_seq|bare|visit|animal_key) \\dt bat \\du zoo_k* \\dRp+ (birds|silent) \\dn aviary \\dF+ signs \\dFp+ default'
\pset title 'of my own'
\pset null (null)
:show
\x on
:show
\x auto
\pset columns 40
:show
\x off
\pset format wrapped
:show
\pset format html
:show
\pset format csv
:show
\pset format aligned
\pset footer off
:show
\t on
:show
\t off
\d+x bat
\d+x aviary.ring
\dSx bat
\dRpx+ birds
\dxx+ plpgsql
\dFx+ signs
\dFpx+ default
\o /dev/null
:show
\sf feed()
\o
