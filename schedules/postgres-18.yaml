# PostgreSQL 18's own regression suite, with every file accounted for.
#
# Application-facing files are in five waves, from what an engine needs first to what few
# applications use. The waves, tags and scope are model-labelled: a language model chose them.
# "requires" lists only what a file needs to give the same output as in the full schedule.
#
# Some files call PostgreSQL's C test library, which no package ships. They are discovery, and
# their slices hold the statements that do without it.
format: 1
upstream: {tag: REL_18_3}
schedule: parallel_schedule
pg: "18.3"
files:
  # Wave 1: scalars, simple queries and DML
  test_setup:
    mode: discovery
    wave: 1
    tags: [fixtures]
    cache: true
    slices:
      admitted: 6-244, 260-291
  boolean: {mode: strict, wave: 1, tags: [scalars]}
  char: {mode: strict, wave: 1, tags: [scalars], requires: [test_setup]}
  name: {mode: strict, wave: 1, tags: [scalars]}
  varchar: {mode: strict, wave: 1, tags: [scalars], requires: [test_setup]}
  text: {mode: strict, wave: 1, tags: [scalars], requires: [test_setup]}
  int2: {mode: strict, wave: 1, tags: [scalars], requires: [test_setup]}
  int4: {mode: strict, wave: 1, tags: [scalars], requires: [test_setup]}
  int8: {mode: strict, wave: 1, tags: [scalars], requires: [test_setup]}
  oid: {mode: strict, wave: 1, tags: [scalars]}
  float4: {mode: strict, wave: 1, tags: [scalars]}
  float8: {mode: strict, wave: 1, tags: [scalars], requires: [test_setup]}
  numerology: {mode: strict, wave: 1, tags: [scalars], requires: [test_setup]}
  comments: {mode: strict, wave: 1, tags: [syntax]}
  expressions: {mode: strict, wave: 1, tags: [expressions]}
  insert: {mode: strict, wave: 1, tags: [dml], requires: [test_setup]}
  create_table: {mode: strict, wave: 1, tags: [tables]}
  select: {mode: strict, wave: 1, tags: [queries], requires: [create_index]}
  drop_if_exists: {mode: strict, wave: 1, tags: [tables]}
  errors: {mode: strict, wave: 1, tags: [syntax], requires: [test_setup]}
  select_distinct: {mode: strict, wave: 1, tags: [queries], requires: [create_index]}
  select_implicit: {mode: strict, wave: 1, tags: [queries]}
  select_having: {mode: strict, wave: 1, tags: [queries]}
  case: {mode: strict, wave: 1, tags: [expressions]}
  update: {mode: strict, wave: 1, tags: [dml]}
  delete: {mode: strict, wave: 1, tags: [dml]}
  limit: {mode: strict, wave: 1, tags: [queries], requires: [create_index]}

  # Wave 2: what most applications use
  bit: {mode: strict, wave: 2, tags: [scalars]}
  numeric: {mode: strict, wave: 2, tags: [scalars]}
  uuid: {mode: strict, wave: 2, tags: [scalars]}
  enum: {mode: strict, wave: 2, tags: [scalars]}
  money: {mode: strict, wave: 2, tags: [scalars]}
  strings: {mode: strict, wave: 2, tags: [strings], requires: [test_setup]}
  md5: {mode: strict, wave: 2, tags: [strings]}
  date: {mode: strict, wave: 2, tags: [datetime]}
  time: {mode: strict, wave: 2, tags: [datetime]}
  timetz: {mode: strict, wave: 2, tags: [datetime]}
  timestamp: {mode: strict, wave: 2, tags: [datetime]}
  timestamptz: {mode: strict, wave: 2, tags: [datetime]}
  interval: {mode: strict, wave: 2, tags: [datetime]}
  horology:
    mode: strict
    wave: 2
    tags: [datetime]
    requires: [date, time, timetz, timestamp, timestamptz, interval]
  regex: {mode: strict, wave: 2, tags: [strings]}
  insert_conflict: {mode: strict, wave: 2, tags: [dml, upsert]}
  create_schema: {mode: strict, wave: 2, tags: [schemas]}
  create_index: {mode: strict, wave: 2, tags: [indexes], requires: [test_setup], cache: true}
  create_view:
    mode: discovery
    wave: 2
    tags: [views]
    requires: [test_setup]
    slices:
      admitted: 8-12, 19-37, 45-843
  index_including: {mode: strict, wave: 2, tags: [indexes]}
  constraints: {mode: strict, wave: 2, tags: [constraints], requires: [test_setup]}
  select_into: {mode: strict, wave: 2, tags: [queries], requires: [test_setup]}
  select_distinct_on: {mode: strict, wave: 2, tags: [queries], requires: [create_index]}
  subselect: {mode: strict, wave: 2, tags: [queries, subqueries], requires: [create_index]}
  union: {mode: strict, wave: 2, tags: [queries], requires: [create_index]}
  join: {mode: strict, wave: 2, tags: [queries, joins], requires: [create_misc, create_index]}
  aggregates:
    mode: strict
    wave: 2
    tags: [aggregates]
    requires: [create_index, create_aggregate]
  transactions: {mode: strict, wave: 2, tags: [transactions], requires: [test_setup]}
  namespace: {mode: strict, wave: 2, tags: [schemas]}
  identity: {mode: strict, wave: 2, tags: [sequences]}
  select_views:
    mode: discovery
    wave: 2
    tags: [views]
    requires: [create_view]
    slices:
      admitted: 6, 10-155
  foreign_key: {mode: strict, wave: 2, tags: [constraints], requires: [test_setup]}
  temp: {mode: strict, wave: 2, tags: [tables]}
  prepare: {mode: strict, wave: 2, tags: [prepared], requires: [test_setup]}
  truncate: {mode: strict, wave: 2, tags: [dml]}
  sequence: {mode: strict, wave: 2, tags: [sequences], requires: [test_setup]}
  returning: {mode: strict, wave: 2, tags: [dml], requires: [test_setup]}

  # Wave 3: JSON, analytics, COPY and schema changes
  inet: {mode: strict, wave: 3, tags: [network]}
  macaddr: {mode: strict, wave: 3, tags: [network]}
  macaddr8: {mode: strict, wave: 3, tags: [network]}
  unicode: {mode: strict, wave: 3, tags: [strings]}
  copy: {mode: strict, wave: 3, tags: [copy]}
  copyselect: {mode: strict, wave: 3, tags: [copy]}
  copydml: {mode: strict, wave: 3, tags: [copy]}
  copyencoding: {mode: strict, wave: 3, tags: [copy, encodings]}
  random: {mode: strict, wave: 3, tags: [queries]}
  portals: {mode: strict, wave: 3, tags: [cursors], requires: [create_index]}
  arrays: {mode: strict, wave: 3, tags: [arrays], requires: [test_setup]}
  lock:
    mode: discovery
    wave: 3
    tags: [locking]
    slices:
      admitted: 6-193
  groupingsets: {mode: strict, wave: 3, tags: [aggregates], requires: [create_index]}
  generated_stored: {mode: strict, wave: 3, tags: [tables]}
  create_table_like: {mode: strict, wave: 3, tags: [tables]}
  merge: {mode: strict, wave: 3, tags: [dml, upsert], requires: [test_setup]}
  tsrf: {mode: strict, wave: 3, tags: [queries], requires: [test_setup]}
  portals_p2: {mode: strict, wave: 3, tags: [cursors], requires: [test_setup]}
  guc: {mode: strict, wave: 3, tags: [settings]}
  window: {mode: strict, wave: 3, tags: [windows], requires: [create_index]}
  functional_deps: {mode: strict, wave: 3, tags: [aggregates]}
  advisory_lock: {mode: strict, wave: 3, tags: [locking]}
  json: {mode: strict, wave: 3, tags: [json]}
  jsonb: {mode: strict, wave: 3, tags: [json]}
  json_encoding: {mode: strict, wave: 3, tags: [json, encodings]}
  jsonpath: {mode: strict, wave: 3, tags: [json]}
  jsonpath_encoding: {mode: strict, wave: 3, tags: [json, encodings]}
  jsonb_jsonpath: {mode: strict, wave: 3, tags: [json]}
  copy2:
    mode: discovery
    wave: 3
    tags: [copy]
    slices:
      admitted: 1-554, 593-607, 614-709
  domain: {mode: strict, wave: 3, tags: [user-types]}
  rangefuncs: {mode: strict, wave: 3, tags: [queries], requires: [test_setup]}
  alter_table: {mode: strict, wave: 3, tags: [tables], requires: [create_index]}
  rowtypes: {mode: strict, wave: 3, tags: [user-types], requires: [create_index]}
  with: {mode: strict, wave: 3, tags: [queries, ctes], requires: [create_misc, create_index]}
  fast_default: {mode: strict, wave: 3, tags: [tables]}

  # Wave 4: programming the server, security and partitions
  rangetypes: {mode: strict, wave: 4, tags: [ranges], requires: [test_setup]}
  multirangetypes: {mode: strict, wave: 4, tags: [ranges], requires: [rangetypes]}
  tstypes: {mode: strict, wave: 4, tags: [text-search]}
  create_procedure: {mode: strict, wave: 4, tags: [routines], requires: [test_setup]}
  create_function_sql: {mode: strict, wave: 4, tags: [routines]}
  triggers:
    mode: discovery
    wave: 4
    tags: [triggers]
    slices:
      admitted: 6-9, 18, 24-26, 28, 32-41, 43, 46-52, 54, 57-61, 63, 66-72, 78-83, 87, 93-2776
  updatable_views: {mode: strict, wave: 4, tags: [views], requires: [test_setup]}
  roleattributes: {mode: strict, wave: 4, tags: [security]}
  privileges: {mode: strict, wave: 4, tags: [security], requires: [test_setup]}
  collate: {mode: strict, wave: 4, tags: [collations]}
  matview: {mode: strict, wave: 4, tags: [views], requires: [test_setup]}
  rowsecurity: {mode: strict, wave: 4, tags: [security], requires: [test_setup]}
  password: {mode: strict, wave: 4, tags: [security]}
  async: {mode: strict, wave: 4, tags: [notify]}
  collate.utf8: {mode: strict, wave: 4, tags: [collations]}
  collate.icu.utf8: {mode: strict, wave: 4, tags: [collations]}
  create_role: {mode: strict, wave: 4, tags: [security], requires: [test_setup]}
  without_overlaps: {mode: strict, wave: 4, tags: [constraints]}
  generated_virtual: {mode: strict, wave: 4, tags: [tables]}
  dependency: {mode: strict, wave: 4, tags: [schemas], requires: [test_setup]}
  tsearch: {mode: strict, wave: 4, tags: [text-search]}
  tsdicts: {mode: strict, wave: 4, tags: [text-search]}
  sqljson: {mode: strict, wave: 4, tags: [json]}
  sqljson_queryfuncs: {mode: strict, wave: 4, tags: [json]}
  sqljson_jsontable: {mode: strict, wave: 4, tags: [json]}
  plancache: {mode: strict, wave: 4, tags: [prepared], requires: [test_setup]}
  plpgsql: {mode: strict, wave: 4, tags: [routines], requires: [test_setup]}
  polymorphism: {mode: strict, wave: 4, tags: [routines], requires: [test_setup]}
  partition_join: {mode: strict, wave: 4, tags: [partitions], requires: [test_setup]}
  partition_prune: {mode: strict, wave: 4, tags: [partitions], requires: [test_setup]}
  hash_part: {mode: strict, wave: 4, tags: [partitions], requires: [test_setup]}
  indexing: {mode: strict, wave: 4, tags: [partitions, indexes]}
  partition_aggregate: {mode: strict, wave: 4, tags: [partitions]}
  partition_info: {mode: strict, wave: 4, tags: [partitions]}

  # Wave 5: the rest of the SQL surface
  txid: {mode: strict, wave: 5, tags: [system-types]}
  pg_lsn: {mode: strict, wave: 5, tags: [system-types]}
  regproc: {mode: strict, wave: 5, tags: [system-types]}
  point: {mode: strict, wave: 5, tags: [geometry], requires: [test_setup]}
  lseg: {mode: strict, wave: 5, tags: [geometry]}
  line: {mode: strict, wave: 5, tags: [geometry]}
  box: {mode: strict, wave: 5, tags: [geometry]}
  path: {mode: strict, wave: 5, tags: [geometry]}
  polygon: {mode: strict, wave: 5, tags: [geometry]}
  circle: {mode: strict, wave: 5, tags: [geometry]}
  geometry:
    mode: strict
    wave: 5
    tags: [geometry]
    requires: [test_setup, lseg, line, box, path, polygon, circle]
  xid: {mode: strict, wave: 5, tags: [system-types]}
  create_misc: {mode: strict, wave: 5, tags: [inheritance], cache: true}
  create_operator: {mode: strict, wave: 5, tags: [operators], requires: [test_setup]}
  create_type:
    mode: discovery
    wave: 5
    tags: [user-types]
    slices:
      admitted: 6-9, 54-174, 190-193, 238-299
  create_aggregate: {mode: strict, wave: 5, tags: [operators, aggregates], cache: true}
  create_cast: {mode: strict, wave: 5, tags: [user-types]}
  inherit: {mode: strict, wave: 5, tags: [inheritance], requires: [create_index]}
  typed_table: {mode: strict, wave: 5, tags: [user-types]}
  prepared_xacts: {mode: strict, wave: 5, tags: [transactions]}
  tablesample: {mode: strict, wave: 5, tags: [queries], requires: [test_setup]}
  drop_operator: {mode: strict, wave: 5, tags: [operators]}
  alter_operator: {mode: strict, wave: 5, tags: [operators]}
  rules: {mode: strict, wave: 5, tags: [rules], requires: [test_setup]}
  foreign_data:
    mode: discovery
    wave: 5
    tags: [foreign-data]
    slices:
      admitted: 6-9, 19-67, 73-112, 115-119, 122-868
  xmlmap: {mode: strict, wave: 5, tags: [xml]}
  largeobject: {mode: strict, wave: 5, tags: [large-objects], requires: [test_setup]}
  xml: {mode: strict, wave: 5, tags: [xml], requires: [test_setup]}
  explain: {mode: strict, wave: 5, tags: [explain], requires: [create_index]}
  event_trigger: {mode: strict, wave: 5, tags: [triggers], requires: [create_am]}

  # Outside upstream's schedule
  numeric_big: {mode: backlog, reason: very long arithmetic that upstream runs only on request}
  reindex_catalog: {mode: out-of-scope, reason: storage and maintenance}

  # Server internals
  type_sanity: {mode: out-of-scope, reason: consistency of the system catalogs}
  opr_sanity: {mode: out-of-scope, reason: consistency of the system catalogs}
  misc_sanity: {mode: out-of-scope, reason: consistency of the system catalogs}
  mvcc: {mode: out-of-scope, reason: tuple layout and visibility}
  database: {mode: out-of-scope, reason: storage and maintenance}
  stats_import: {mode: out-of-scope, reason: server statistics}
  encoding: {mode: out-of-scope, reason: server-side encoding conversion}
  euc_kr: {mode: out-of-scope, reason: server-side encoding conversion}
  create_function_c: {mode: out-of-scope, reason: loads C functions}
  create_index_spgist: {mode: out-of-scope, reason: access methods}
  index_including_gist: {mode: out-of-scope, reason: access methods}
  vacuum: {mode: out-of-scope, reason: storage and maintenance}
  create_am: {mode: out-of-scope, reason: access methods, requires: [create_index]}
  hash_func: {mode: out-of-scope, reason: access methods}
  infinite_recurse: {mode: out-of-scope, reason: the server's stack limit}
  sanity_check: {mode: out-of-scope, reason: consistency of the system catalogs}
  btree_index: {mode: out-of-scope, reason: access methods}
  hash_index: {mode: out-of-scope, reason: access methods}
  brin: {mode: out-of-scope, reason: access methods}
  gin: {mode: out-of-scope, reason: access methods}
  gist: {mode: out-of-scope, reason: access methods}
  spgist: {mode: out-of-scope, reason: access methods}
  init_privs: {mode: out-of-scope, reason: catalog bookkeeping}
  security_label: {mode: out-of-scope, reason: catalog bookkeeping}
  replica_identity: {mode: out-of-scope, reason: replication}
  object_address: {mode: out-of-scope, reason: catalog bookkeeping}
  join_hash: {mode: out-of-scope, reason: planner and executor internals}
  brin_bloom: {mode: out-of-scope, reason: access methods}
  brin_multi: {mode: out-of-scope, reason: access methods}
  alter_generic: {mode: out-of-scope, reason: catalog bookkeeping}
  misc: {mode: out-of-scope, reason: administration and C test functions}
  dbsize: {mode: out-of-scope, reason: storage and maintenance}
  misc_functions: {mode: out-of-scope, reason: administration and C test functions}
  sysviews: {mode: out-of-scope, reason: server statistics}
  tid: {mode: out-of-scope, reason: tuple layout and visibility}
  tidscan: {mode: out-of-scope, reason: tuple layout and visibility}
  tidrangescan: {mode: out-of-scope, reason: tuple layout and visibility}
  incremental_sort: {mode: out-of-scope, reason: planner and executor internals}
  psql: {mode: out-of-scope, reason: tests psql rather than the server}
  psql_crosstab: {mode: out-of-scope, reason: tests psql rather than the server}
  psql_pipeline: {mode: out-of-scope, reason: tests psql rather than the server}
  amutils: {mode: out-of-scope, reason: access methods}
  stats_ext: {mode: out-of-scope, reason: server statistics}
  collate.linux.utf8: {mode: out-of-scope, reason: depends on the operating system's locales}
  collate.windows.win1252: {mode: out-of-scope, reason: depends on the operating system's locales}
  select_parallel: {mode: out-of-scope, reason: planner and executor internals}
  write_parallel: {mode: out-of-scope, reason: planner and executor internals}
  vacuum_parallel: {mode: out-of-scope, reason: storage and maintenance}
  maintain_every: {mode: out-of-scope, reason: storage and maintenance}
  publication: {mode: out-of-scope, reason: replication}
  subscription: {mode: out-of-scope, reason: replication}
  cluster: {mode: out-of-scope, reason: storage and maintenance}
  bitmapops: {mode: out-of-scope, reason: planner and executor internals}
  combocid: {mode: out-of-scope, reason: tuple layout and visibility}
  indirect_toast: {mode: out-of-scope, reason: storage and maintenance}
  equivclass: {mode: out-of-scope, reason: planner and executor internals}
  conversion: {mode: out-of-scope, reason: server-side encoding conversion}
  reloptions: {mode: out-of-scope, reason: storage and maintenance}
  tuplesort: {mode: out-of-scope, reason: planner and executor internals}
  compression: {mode: out-of-scope, reason: storage and maintenance}
  memoize: {mode: out-of-scope, reason: planner and executor internals}
  stats: {mode: out-of-scope, reason: server statistics}
  predicate: {mode: out-of-scope, reason: planner and executor internals}
  numa: {mode: out-of-scope, reason: server statistics}
  oidjoins: {mode: out-of-scope, reason: consistency of the system catalogs}
  event_trigger_login: {mode: out-of-scope, reason: hooks into the server's login}
  tablespace: {mode: out-of-scope, reason: storage and maintenance}
