"""One module per thing a user does, joining the packages below."""
