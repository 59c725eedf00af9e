"""Compare, classify, trace causes. No I/O."""
