# A compatibility suite to point at an engine that claims to be PostgreSQL:
#
#   pgregress run --dsn postgresql://localhost:5433/postgres --wave 1
#
# The expected files were recorded by psql and isolationtester, and hold for PostgreSQL 15 to 18.
# Each file makes what it needs and drops it again, so that any of them can run alone. Waves go in
# the order in which a new engine tends to grow.
blocked-after: 2s  # For engines that cannot say who is blocked.
files:
  # Values: little more than SELECT without FROM.
  expressions: {mode: strict, wave: 1, tags: [queries]}
  booleans: {mode: strict, wave: 1, tags: [types]}
  integers: {mode: strict, wave: 1, tags: [types, numbers]}
  numeric: {mode: strict, wave: 1, tags: [types, numbers]}
  floats: {mode: strict, wave: 1, tags: [types, numbers]}
  text: {mode: strict, wave: 1, tags: [types]}

  # Tables, and the queries that every application sends.
  select: {mode: strict, wave: 2, tags: [queries]}
  dml: {mode: strict, wave: 2, tags: [writes]}
  joins: {mode: strict, wave: 2, tags: [queries]}
  aggregates: {mode: strict, wave: 2, tags: [queries]}
  set_operations: {mode: strict, wave: 2, tags: [queries]}
  subqueries: {mode: strict, wave: 2, tags: [queries]}

  # Keeping data safe, and saying what went wrong.
  constraints: {mode: strict, wave: 3, tags: [schema, writes]}
  transactions: {mode: strict, wave: 3, tags: [writes]}
  errors: {mode: strict, wave: 3, tags: [drivers]}
  copy: {mode: strict, wave: 3, tags: [drivers, writes]}
  ddl: {mode: strict, wave: 3, tags: [schema]}

  # Richer types and queries.
  datetime: {mode: strict, wave: 4, tags: [types]}
  arrays: {mode: strict, wave: 4, tags: [types]}
  jsonb: {mode: strict, wave: 4, tags: [types, json]}
  windows: {mode: strict, wave: 4, tags: [queries]}

  # What tools and stored code rely on.
  catalogs: {mode: strict, wave: 5, tags: [drivers, schema]}
  types: {mode: strict, wave: 5, tags: [types, schema]}
  functions: {mode: strict, wave: 5, tags: [schema]}

  # Concurrent sessions, at each isolation level. These specs need three connections at once.
  dirty_read: {mode: strict, wave: 6, tags: [concurrency]}
  lost_update: {mode: strict, wave: 6, tags: [concurrency]}
  write_skew: {mode: strict, wave: 6, tags: [concurrency]}
  phantom: {mode: strict, wave: 6, tags: [concurrency]}
  deadlock: {mode: strict, wave: 6, tags: [concurrency]}
