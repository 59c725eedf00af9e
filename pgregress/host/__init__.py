"""This package deals with this machine: its files, processes, signals, accounts and our cache."""
