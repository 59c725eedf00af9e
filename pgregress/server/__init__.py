"""Give an endpoint: find or install PostgreSQL, private clusters, scratch databases."""
