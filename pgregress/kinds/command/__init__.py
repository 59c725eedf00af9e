"""A command test is any program that reports its cases as JUnit or TAP."""
