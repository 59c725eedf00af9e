"""The `script` kind: sql/NAME.sql, run as psql would run it, against expected/NAME.out."""
