"""This package turns a report into output: for a terminal, for CI, or as Markdown or HTML."""
