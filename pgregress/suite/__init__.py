"""Say what to run: schedules, campaigns, locks, expected files, the upstream checkout."""
