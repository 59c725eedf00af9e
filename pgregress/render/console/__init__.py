"""Everything that is drawn on a terminal or in a log."""
