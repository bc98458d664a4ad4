"""What any server needs: the clock, the log, background jobs, the leader and database connections."""
