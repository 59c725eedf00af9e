"""Names the way in which two outputs of one statement differ."""
