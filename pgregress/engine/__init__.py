"""This package holds the executor, which runs every command's plan, and its scheduler."""
