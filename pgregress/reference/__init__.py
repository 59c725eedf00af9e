"""The commands that test a target beside a reference server: compare, fuzz, functions, reduce."""
