"""Each kind of test finds its tests, runs one, judges it, and rewrites its expectation."""
