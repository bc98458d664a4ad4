"""Takes in other people's notes as memories."""
