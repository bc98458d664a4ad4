"""The search engine: arrays in memory, loaded from index.db."""
