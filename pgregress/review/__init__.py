"""This package makes every edit to a user's files: expected files, campaigns and locks."""
