"""The web pages. They are rendered on the server, and work without scripts."""
