"""Reads what a repository knows, from git alone: never from the files that happen to be checked out."""
