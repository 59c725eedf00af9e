"""Run folders: write, find, load, prune."""
