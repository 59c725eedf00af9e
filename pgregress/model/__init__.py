"""This package holds the data that flows between the others: plans, transcripts and reports."""
