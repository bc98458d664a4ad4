"""From a query to a few short hits: query, candidates, score, shortlist, selection, passages, render."""
