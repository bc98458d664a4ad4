"""What an agent is told unasked: at its start, at a prompt, about a file, and about an error."""
