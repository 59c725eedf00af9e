-- This query lists a database's own objects, each with its definition. No OID appears in the result.
-- Objects that initdb made have OIDs under 16384; of those, only the schema "public" is listed.
WITH relations AS (
    SELECT c.* FROM pg_class c
    WHERE c.oid >= 16384 AND c.relpersistence <> 't' AND c.relnamespace <> 'pg_toast'::regnamespace
), objects (classid, objid, subid, parent, owner, acl_type, acl, definition) AS (
    SELECT tableoid, oid, 0, 0::oid, nspowner, 'n', nspacl, ''
    FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname <> 'information_schema'
UNION ALL
    SELECT tableoid, oid, 0, 0, relowner, 'r', relacl, concat_ws(E'\n',
        (SELECT 'columns ' || string_agg(quote_ident(attname), ', ' ORDER BY attnum)
         FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped),
        CASE WHEN relkind IN ('v', 'm') THEN pg_get_viewdef(oid) END,
        CASE WHEN relpersistence = 'u' THEN 'unlogged' END,
        CASE WHEN relrowsecurity THEN 'row level security' END,
        CASE WHEN relforcerowsecurity THEN 'forced row level security' END,
        CASE WHEN relkind IN ('r', 'p') THEN 'replica identity ' || nullif(relreplident::text, 'd') END,
        'partition by ' || pg_get_partkeydef(oid), pg_get_expr(relpartbound, oid),
        (SELECT 'inherits ' || string_agg(inhparent::regclass::text, ', ' ORDER BY inhseqno)
         FROM pg_inherits WHERE inhrelid = c.oid),
        (SELECT 'using ' || amname FROM pg_am WHERE oid = relam AND amname <> 'heap'),
        (SELECT 'tablespace ' || spcname FROM pg_tablespace WHERE oid = reltablespace),
        (SELECT 'with ' || string_agg(each, ', ' ORDER BY each) FROM unnest(reloptions) each),
        (SELECT concat_ws(' ', 'server', srvname, ftoptions) FROM pg_foreign_table
         JOIN pg_foreign_server s ON s.oid = ftserver WHERE ftrelid = c.oid))
    FROM (SELECT 'pg_class'::regclass::oid AS tableoid, * FROM relations) c
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f', 'c')
UNION ALL
    SELECT 'pg_class'::regclass, c.oid, attnum, c.oid, 0, 'c', attacl, concat_ws(' ',
        format_type(atttypid, atttypmod),
        CASE WHEN attcollation <> typcollation THEN 'collate ' || attcollation::regcollation END,
        CASE WHEN attnotnull THEN 'not null' END,
        CASE attgenerated WHEN '' THEN 'default ' WHEN 's' THEN 'stored ' ELSE 'virtual ' END
            || pg_get_expr(adbin, adrelid),
        CASE attidentity WHEN 'a' THEN 'always identity' WHEN 'd' THEN 'identity by default' END,
        CASE WHEN attstorage <> typstorage THEN 'storage ' || attstorage::text END,
        'statistics ' || nullif(attstattarget, -1), attoptions, attfdwoptions)
    FROM relations c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped
    JOIN pg_type t ON t.oid = atttypid LEFT JOIN pg_attrdef ON (adrelid, adnum) = (c.oid, attnum)
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f', 'c')
UNION ALL
    SELECT 'pg_class'::regclass, c.oid, 0, coalesce(refobjid, 0), relowner, 's', relacl, concat_ws(' ',
        seqtypid::regtype, 'start', seqstart, 'increment', seqincrement, 'from', seqmin, 'to', seqmax,
        'cache', seqcache, CASE WHEN seqcycle THEN 'cycle' END,
        'owned by ' || (pg_identify_object(refclassid, refobjid, refobjsubid)).identity)
    FROM relations c JOIN pg_sequence ON seqrelid = c.oid
    LEFT JOIN pg_depend ON (classid, objid) = ('pg_class'::regclass, c.oid) AND refobjsubid > 0
UNION ALL
    SELECT 'pg_class'::regclass, c.oid, 0, indrelid, 0, NULL, NULL, concat_ws(' ',
        pg_get_indexdef(c.oid), CASE WHEN NOT indisvalid THEN 'invalid' END,
        CASE WHEN indisclustered THEN 'clustered' END, CASE WHEN indisreplident THEN 'replica identity' END)
    FROM relations c JOIN pg_index ON indexrelid = c.oid
UNION ALL
    -- NOT NULL is part of its column, and a constraint trigger is listed as a trigger. The server
    -- copies a foreign key for each partition, under names that a restore does not keep.
    SELECT tableoid, oid, 0, conrelid, 0, NULL, NULL, pg_get_constraintdef(oid) FROM pg_constraint
    WHERE oid >= 16384 AND contype NOT IN ('n', 't') AND NOT (contype = 'f' AND conparentid <> 0)
      AND (conrelid = 0 OR conrelid IN (SELECT oid FROM relations))
UNION ALL
    SELECT tableoid, oid, 0, tgrelid, 0, NULL, NULL,
        concat_ws(' ', pg_get_triggerdef(oid), 'fires ' || nullif(tgenabled::text, 'O'))
    FROM pg_trigger WHERE NOT tgisinternal AND tgrelid IN (SELECT oid FROM relations)
UNION ALL
    SELECT tableoid, oid, 0, ev_class, 0, NULL, NULL,
        concat_ws(' ', pg_get_ruledef(oid), 'fires ' || nullif(ev_enabled::text, 'O'))
    FROM pg_rewrite WHERE rulename <> '_RETURN' AND ev_class IN (SELECT oid FROM relations)
UNION ALL
    SELECT tableoid, oid, 0, polrelid, 0, NULL, NULL, concat_ws(' ',
        CASE WHEN NOT polpermissive THEN 'restrictive' END, 'for',
        CASE polcmd WHEN 'r' THEN 'select' WHEN 'a' THEN 'insert' WHEN 'w' THEN 'update'
                    WHEN 'd' THEN 'delete' ELSE 'all' END,
        (SELECT 'to ' || string_agg(name, ', ' ORDER BY name) FROM unnest(polroles) each,
         coalesce(nullif(each, 0)::regrole::text, 'public') name),
        'using ' || pg_get_expr(polqual, polrelid), 'with check ' || pg_get_expr(polwithcheck, polrelid))
    FROM pg_policy WHERE polrelid IN (SELECT oid FROM relations)
UNION ALL
    SELECT tableoid, oid, 0, stxrelid, stxowner, NULL, NULL, pg_get_statisticsobjdef(oid)
    FROM pg_statistic_ext WHERE stxrelid IN (SELECT oid FROM relations)
UNION ALL
    SELECT p.tableoid, p.oid, 0, 0, proowner, 'f', proacl,
        CASE WHEN prokind <> 'a' THEN rtrim(pg_get_functiondef(p.oid), E'\n') ELSE concat_ws(' ',
            'returns', prorettype::regtype, 'kind', aggkind, 'parallel', proparallel,
            'state', aggtranstype::regtype, aggtransspace, quote_literal(agginitval),
            'transition', aggtransfn, 'final', aggfinalfn, aggfinalextra, aggfinalmodify,
            'combine', aggcombinefn, 'serial', aggserialfn, aggdeserialfn, 'sort', aggsortop::regoperator,
            'moving', aggmtransfn, aggminvtransfn, aggmfinalfn, aggmfinalextra, aggmfinalmodify,
            aggmtranstype::regtype, aggmtransspace, aggminitval) END
    FROM pg_proc p LEFT JOIN pg_aggregate ON aggfnoid = p.oid WHERE p.oid >= 16384
UNION ALL
    -- The server makes a type for each array and each relation by itself.
    SELECT tableoid, oid, 0, 0, typowner, 'T', typacl, CASE typtype
        WHEN 'e' THEN (SELECT 'enum ' || string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder)
                       FROM pg_enum WHERE enumtypid = t.oid)
        WHEN 'd' THEN concat_ws(' ', 'domain', format_type(typbasetype, typtypmod),
            'collate ' || nullif(typcollation, 0)::regcollation, CASE WHEN typnotnull THEN 'not null' END,
            'default ' || pg_get_expr(typdefaultbin, 0))
        WHEN 'r' THEN (SELECT concat_ws(' ', 'range', rngsubtype::regtype, opcname, rngcanonical, rngsubdiff,
                                        'collate ' || nullif(rngcollation, 0)::regcollation)
                       FROM pg_range JOIN pg_opclass c ON c.oid = rngsubopc WHERE rngtypid = t.oid)
        ELSE concat_ws(' ', 'input', typinput, 'output', typoutput, 'receive', typreceive, 'send', typsend,
            'modifier', typmodin, typmodout, 'analyze', typanalyze, 'subscript', to_jsonb(t) ->> 'typsubscript',
            'length', typlen, 'alignment', typalign, 'storage', typstorage, 'category', typcategory,
            'delimiter', typdelim, 'element ' || nullif(typelem, 0)::regtype, 'default ' || typdefault,
            CASE WHEN typcollation <> 0 THEN 'collatable' END,
            CASE WHEN typbyval THEN 'by value' END, CASE WHEN typispreferred THEN 'preferred' END) END
    FROM pg_type t
    WHERE oid >= 16384 AND typrelid = 0 AND typtype <> 'm'
      AND NOT EXISTS (SELECT FROM pg_type e WHERE e.oid = t.typelem AND e.typarray = t.oid)
UNION ALL
    SELECT tableoid, oid, 0, 0, oprowner, NULL, NULL, concat_ws(' ',
        'function', oprcode::regprocedure, 'commutator', oprcom::regoperator, 'negator', oprnegate::regoperator,
        'restrict', oprrest, 'join', oprjoin,
        CASE WHEN oprcanhash THEN 'hashes' END, CASE WHEN oprcanmerge THEN 'merges' END)
    FROM pg_operator WHERE oid >= 16384
UNION ALL
    SELECT tableoid, oid, 0, 0, opcowner, NULL, NULL, concat_ws(' ',
        CASE WHEN opcdefault THEN 'default' END, 'for', opcintype::regtype, 'storage', opckeytype::regtype,
        'family', (pg_identify_object('pg_opfamily'::regclass, opcfamily, 0)).identity)
    FROM pg_opclass WHERE oid >= 16384
UNION ALL
    SELECT tableoid, oid, 0, 0, opfowner, NULL, NULL, concat_ws(E'\n',
        (SELECT string_agg(line, E'\n' ORDER BY line) FROM pg_amop,
         concat_ws(' ', 'operator', amopstrategy, amopopr::regoperator, amoppurpose,
                   (SELECT opfname FROM pg_opfamily WHERE oid = amopsortfamily)) line
         WHERE amopfamily = f.oid),
        (SELECT string_agg(line, E'\n' ORDER BY line) FROM pg_amproc, concat_ws(' ', 'function', amprocnum,
         amproclefttype::regtype, amprocrighttype::regtype, amproc::regprocedure) line
         WHERE amprocfamily = f.oid))
    FROM pg_opfamily f
    WHERE oid >= 16384 OR oid IN (SELECT amopfamily FROM pg_amop WHERE oid >= 16384
                                  UNION SELECT amprocfamily FROM pg_amproc WHERE oid >= 16384)
UNION ALL
    SELECT tableoid, oid, 0, 0, 0, NULL, NULL,
        concat_ws(' ', 'function', castfunc::regprocedure, 'context', castcontext, 'method', castmethod)
    FROM pg_cast WHERE oid >= 16384
UNION ALL
    SELECT tableoid, oid, 0, 0, collowner, NULL, NULL,
        (to_jsonb(c) - '{oid,collname,collnamespace,collowner,collversion}'::text[])::text
    FROM pg_collation c WHERE oid >= 16384
UNION ALL
    SELECT tableoid, oid, 0, 0, conowner, NULL, NULL, concat_ws(' ',
        pg_encoding_to_char(conforencoding), pg_encoding_to_char(contoencoding), conproc, condefault)
    FROM pg_conversion WHERE oid >= 16384
UNION ALL
    SELECT tableoid, oid, 0, 0, cfgowner, NULL, NULL,
        (SELECT string_agg(maptokentype || ' ' || mapdict::regdictionary, ', ' ORDER BY maptokentype, mapseqno)
         FROM pg_ts_config_map WHERE mapcfg = c.oid)
    FROM pg_ts_config c WHERE oid >= 16384
UNION ALL
    SELECT tableoid, oid, 0, 0, dictowner, NULL, NULL, concat_ws(' ',
        (pg_identify_object('pg_ts_template'::regclass, dicttemplate, 0)).identity, dictinitoption)
    FROM pg_ts_dict WHERE oid >= 16384
UNION ALL
    SELECT tableoid, oid, 0, 0, 0, NULL, NULL, concat_ws(' ', tmplinit, tmpllexize)
    FROM pg_ts_template WHERE oid >= 16384
UNION ALL
    SELECT tableoid, oid, 0, 0, 0, NULL, NULL,
        concat_ws(' ', prsstart, prstoken, prsend, prsheadline, prslextype)
    FROM pg_ts_parser WHERE oid >= 16384
UNION ALL
    SELECT tableoid, oid, 0, 0, 0, NULL, NULL, concat_ws(' ', amtype, amhandler) FROM pg_am WHERE oid >= 16384
UNION ALL
    SELECT tableoid, oid, 0, 0, lanowner, 'l', lanacl, concat_ws(' ', CASE WHEN lanpltrusted THEN 'trusted' END,
        lanplcallfoid::regproc, laninline::regproc, lanvalidator::regproc)
    FROM pg_language WHERE oid >= 16384
UNION ALL
    SELECT tableoid, oid, 0, 0, 0, NULL, NULL, concat_ws(' ', trffromsql, trftosql) FROM pg_transform
UNION ALL
    SELECT tableoid, oid, 0, 0, fdwowner, 'F', fdwacl,
        concat_ws(' ', fdwhandler::regproc, fdwvalidator::regproc, fdwoptions)
    FROM pg_foreign_data_wrapper
UNION ALL
    -- User mappings are left out, as their options hold passwords.
    SELECT tableoid, oid, 0, 0, srvowner, 'S', srvacl, concat_ws(' ', srvtype, srvversion, srvoptions,
        (SELECT fdwname FROM pg_foreign_data_wrapper w WHERE w.oid = srvfdw))
    FROM pg_foreign_server
UNION ALL
    SELECT tableoid, oid, 0, 0, evtowner, NULL, NULL,
        concat_ws(' ', 'on', evtevent, evttags, evtfoid::regproc, 'fires ' || nullif(evtenabled::text, 'O'))
    FROM pg_event_trigger
UNION ALL
    SELECT tableoid, oid, 0, 0, pubowner, NULL, NULL, concat_ws(' ',
        to_jsonb(p) - '{oid,pubname,pubowner}'::text[],
        (SELECT string_agg(name, ', ' ORDER BY name) FROM pg_publication_rel,
         CAST(prrelid::regclass AS text) name WHERE prpubid = p.oid))
    FROM pg_publication p
UNION ALL
    SELECT tableoid, oid, 0, 0, 0, 'c', defaclacl, '' FROM pg_default_acl
UNION ALL
    SELECT tableoid, oid, 0, 0, extowner, NULL, NULL, concat_ws(E'\n',
        'version ' || extversion, 'schema ' || extnamespace::regnamespace,
        (SELECT string_agg(line, E'\n' ORDER BY line) FROM unnest(extconfig, extcondition) dumped (id, filter),
         rtrim(concat_ws(' ', 'dumps', id::regclass, filter)) line))
    FROM pg_extension WHERE oid >= 16384
)
SELECT id.type, id.identity, coalesce(nullif(parent, 0)::regclass::text, ''), coalesce(definition, ''),
    concat_ws(', ', 'owner ' || nullif(owner, 0)::regrole,
        (SELECT string_agg(item::text, ', ' ORDER BY item::text)
         FROM unnest(coalesce(acl, acldefault(acl_type::"char", owner))) item)),
    coalesce((SELECT description FROM pg_description d
              WHERE (d.classoid, d.objoid, d.objsubid) = (o.classid, o.objid, o.subid)), ''),
    coalesce((SELECT extname::text FROM pg_depend d JOIN pg_extension e ON e.oid = d.refobjid
              WHERE d.deptype = 'e' AND ((d.classid, d.objid) = (o.classid, o.objid)
                 OR (d.classid, d.objid) = ('pg_class'::regclass, o.parent)) LIMIT 1), '')
FROM objects o, pg_identify_object(classid, objid, subid) id
WHERE id.identity !~ '(^| on )pg_temp(_[0-9]+)?\.'
