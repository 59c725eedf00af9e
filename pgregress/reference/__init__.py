"""This package tests a target beside a reference server: compare, fuzz, functions and reduce."""
