"""Keeping a server in order: its health, renaming, repair and the hourly chores."""
