"""libpq through psycopg: connect, send, wait, cancel."""
