"""A PostgreSQL of our own, started from a cached template. Not for Windows."""
