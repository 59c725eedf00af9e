"""This package reads psql scripts and psql's output as text. It does no I/O."""
