"""This package has the built-in tests that `--verify` adds."""
