"""This package writes, finds, loads, merges and prunes run folders."""
