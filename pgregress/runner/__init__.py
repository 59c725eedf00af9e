"""Run a plan: order, workers, deadlines, recovery."""
