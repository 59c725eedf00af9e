"""This package runs scripts as `psql -X -a -q` does. It knows nothing of tests."""
