"""Commits the store in the background, and merges it with a remote."""
