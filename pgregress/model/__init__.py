"""The data that flows between the packages: plan, transcript, report, errors."""
