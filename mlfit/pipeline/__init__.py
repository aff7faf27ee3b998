"""Joins reading to the core: choose and bind columns, summarise, collect."""
