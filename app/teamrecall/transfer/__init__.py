"""Moves a whole installation between a folder and PostgreSQL."""
