"""Models of rows that share effects, or a past."""
