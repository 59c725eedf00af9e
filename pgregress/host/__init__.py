"""This machine: its files, locks, processes, signals and accounts, and our cache on it."""
