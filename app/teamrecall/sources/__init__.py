"""Where memories come from besides saves: imported notes, and repositories' documents, rule files and history."""
