"""Measures quality and speed from outside. `scripts/benchmark --help` lists the measurements."""
