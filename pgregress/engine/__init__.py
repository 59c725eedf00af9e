"""The executor, which runs a plan for every command, and the scheduler and workers under it."""
