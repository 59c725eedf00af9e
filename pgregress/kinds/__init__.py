"""The kinds of test. Each finds its tests, runs one, judges it, and rewrites its expectation."""
