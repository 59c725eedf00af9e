"""This package uses somebody else's server, where we remove what we created and nothing more."""
