"""Keeping the store in order: gaps, review, renaming, repair and the hourly chores."""
