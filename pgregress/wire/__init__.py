"""This package uses libpq, through psycopg, to connect, send, wait and cancel."""
