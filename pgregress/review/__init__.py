"""Every edit to a user's files: expected files, campaigns, locks."""
