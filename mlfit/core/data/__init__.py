"""Rows as the core sees them: blocks, variables and design matrices."""
