"""The commands of `teamrecall-server`. Each imports what it needs when it runs, to start quickly."""
