"""Text in, signals out: terms, sentences, chunks, and the two models."""
