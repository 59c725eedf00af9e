"""This package has a function for each backslash command. One that fails raises CommandError."""
