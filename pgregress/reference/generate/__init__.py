"""This package generates random SQL and function calls, and shrinks them. It does no I/O."""
