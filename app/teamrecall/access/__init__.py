"""Tokens, and turning one into a Caller."""
