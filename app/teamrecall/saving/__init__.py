"""Everything that changes the store: place, create or append, edit, import, git sync."""
