\pset null (null)
\d (public|aviary|shut|"Reptile House").*
\d+ (public|aviary|shut|"Reptile House").*
\set HIDE_TABLEAM off
\set HIDE_TOAST_COMPRESSION off
\d+ (public|aviary|shut|"Reptile House").*
\d+ (insider|pg_class*|pg_tablespace|pg_roles|pg_settings)
\d+ information_schema.sql_parts
\d pg_toast.pg_toast_2619*
\d+ pg_toast.pg_toast_1260*
\d
\d+
\dt+
\di+
\dm+
\dvs+
\dtiE+ aviary.*
\dt pg_toast.pg_toast_26*
\dPn+
\dPtn
\dPin+
\dPti visit*
