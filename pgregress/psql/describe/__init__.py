"""This package runs the commands that read the catalogs, such as \\d, \\l, \\z and \\sf."""
