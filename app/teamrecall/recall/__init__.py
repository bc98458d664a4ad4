"""From a question to a few short hits: gather, fuse, freshness, select, compress."""
