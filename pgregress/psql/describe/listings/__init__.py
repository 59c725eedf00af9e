"""This package defines, by subject, what each command that lists objects shows."""
