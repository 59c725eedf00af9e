"""A TAP test is a psql script that prints its own verdicts, as pgTAP does."""
