"""A team's shared memory for AI agents."""
