"""Golden-file SQL regression tests with pg_regress's semantics."""
