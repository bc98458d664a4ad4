"""The derived index: the only package that knows FTS5 and sqlite-vec."""
