"""What each listing shows, by subject. listing.py runs them, and commands.py names them."""
