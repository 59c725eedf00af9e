"""Be `psql -X -a -q`. Knows nothing of tests."""
