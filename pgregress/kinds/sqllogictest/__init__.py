"""A sqllogictest file is a list of records, each with the result that it expects."""
