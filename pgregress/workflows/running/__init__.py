"""What every workflow that runs tests shares: the sitting, its verdicts, and its report."""
