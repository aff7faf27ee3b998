"""The table of results, paths into it, and the panels of a picture."""
