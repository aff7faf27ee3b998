"""A family's own solver for plain rows: a closed form, or a search in few unknowns."""
