"""`teamrecall learn`: from a transcript on this machine to private drafts on the server."""
