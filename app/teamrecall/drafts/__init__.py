"""What people's agent programs propose from conversations, until its owner shares or discards it."""
