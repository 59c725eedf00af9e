"""A backslash command is a function of the reader and its arguments. It raises CommandError."""
