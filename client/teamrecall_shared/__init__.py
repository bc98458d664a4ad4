"""Helpers that the server and the client both need. Standard library only."""
