"""What needs a person's decision: reports, pairs to settle, gaps and the team's questions, as one inbox."""
