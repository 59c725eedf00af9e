\set yes true
\if :yes
  \echo taken
  \if 0
    SELECT 1/0;
    \if 1 \echo no \else \echo no \endif
  \elif on
    \echo inner
  \elif `echo never`
  \else
    \echo no
  \endif
\else
  \set yes false
  \echo `exit 3` :yes
  \copy t from stdin \endif
  \! echo no \endif
  \o |cat \endif
  \sf f \endif
  \dt+ a b \lo_anything \l+ \z
  \unknown
  \h \endif
  SELECT 'unsent' \g \gset \watch 1
  \q
\endif
SELECT 1
\if false
  + (10
\elif nonsense
  + 20;
\else
  + 30
\endif
;
\if
\endif
\if true false
\endif
\if tr
\echo prefixes count
\else extra
\else
\elif true
\endif extra
\endif
\else
\elif true
\restrict key
\echo refused
\if true
SELECT 'SQL still runs';
\unrestrict wrong
\unrestrict 'key'
\unrestrict key;
\unrestrict key
\restrict
\unrestrict
\if true
