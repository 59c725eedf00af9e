"""\\d NAME: a relation's columns, and the sections below them."""
