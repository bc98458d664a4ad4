"""One memory, lists, briefs, history and export."""
