"""Which differences follow from earlier ones, and what the rest have in common."""
