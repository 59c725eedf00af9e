"""This package decides what to run, from schedules, campaigns, locks and a suite's files."""
