"""state.db: what cannot be rebuilt from the memories. Each table has one module, whose functions take a connection
and never commit. They use SQLAlchemy Core, and nothing particular to SQLite.
"""
