"""Regressions that need their rows."""
