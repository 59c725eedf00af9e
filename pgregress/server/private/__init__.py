"""This package runs a PostgreSQL of our own, started from a cached template. It needs POSIX."""
