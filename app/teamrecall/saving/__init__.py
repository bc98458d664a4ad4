"""Saving, editing and settling. Every write goes through `writer.MemoryWriter`."""
