"""Judges against a live reference server, where there is no expected file."""
