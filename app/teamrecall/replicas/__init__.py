"""Several machines on one PostgreSQL database, which then holds the store."""
