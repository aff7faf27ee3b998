"""A file for each family, holding only its mathematics. Nothing here knows of fitting."""
