"""This package builds the self-contained HTML report."""
