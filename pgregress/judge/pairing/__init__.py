"""Lays a transcript beside an expected file, and finds the stretches that do not agree.

The transcript's boundaries are exact. The expected file's are known only where it echoes a
statement, so the transcript is the guide wherever they are in doubt.
"""
