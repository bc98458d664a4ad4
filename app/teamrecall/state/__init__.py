"""state.db: what cannot be rebuilt from the memories. Each module queries one table, or a few that belong together.
Its functions take a connection and never commit. They use SQLAlchemy Core, and nothing particular to SQLite.
"""
