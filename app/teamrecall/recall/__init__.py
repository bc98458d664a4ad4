"""From a query to a few short hits: `pipeline` runs the stages up to the choice of hits, and `reply` the rest."""
