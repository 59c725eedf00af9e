"""This package gives differences their verdicts and causes, and decides what gates.

It has no I/O.
"""
