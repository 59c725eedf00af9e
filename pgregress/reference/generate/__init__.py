"""Random SQL, function calls, shrinking. No I/O."""
