"""A script is sql/NAME.sql, run as psql would run it and judged against expected/NAME.out."""
