"""Several processes on one store: the workers of one server, and replicas that share a PostgreSQL database."""
