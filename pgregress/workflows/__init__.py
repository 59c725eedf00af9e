"""This package has one module for each thing that a user does. Each joins the packages below."""
