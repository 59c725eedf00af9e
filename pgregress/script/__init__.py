"""psql's lexer, and a script's statements as its expected file shows them. No I/O."""
