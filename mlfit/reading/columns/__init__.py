"""A chunk's cells as numbers and label codes."""
