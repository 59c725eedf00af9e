format: 1
timeout: 30s
tolerate: [header]
masks: [{match: 'pid \d+', as: pid N}]
files:
  schema: {mode: strict, cache: true}
  orders:
    mode: strict
    requires: [schema]
    skip: [{lines: 3, reason: too slow}]
    known: [{lines: 2, verdict: other-error, reason: our own wording}]
  reports:
    mode: discovery
    requires: [schema]
    wave: 2
    tags: [sums]
    slices:
      total: 1
      alone: {lines: 3, needs: []}
  masked: {mode: strict, requires: [schema]}
