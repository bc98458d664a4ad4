"""Carries the store in git: commits in the background, and merges with a remote."""
