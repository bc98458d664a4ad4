"""Notebooks as the server offers them. Their rules are in `teamrecall_notebook`."""
