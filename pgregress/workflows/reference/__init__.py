"""What `compare`, `fuzz`, `functions` and `reduce` share: a target beside a reference server."""
