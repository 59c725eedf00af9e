"""This package draws reports on a terminal or in a log."""
