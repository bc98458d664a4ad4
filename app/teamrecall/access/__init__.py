"""Tokens and scopes, and the names that people and projects used to have."""
