"""What `accept` offers, and how a decision reaches an expected file."""
