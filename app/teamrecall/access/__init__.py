"""People, their tokens and sign-ins, and turning one of those into a Caller."""
