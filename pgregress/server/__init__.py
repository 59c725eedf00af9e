"""This package provides the server under test: a private cluster, or the one that a DSN names."""
