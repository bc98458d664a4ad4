"""The event log, and the figures that are counted from it."""
