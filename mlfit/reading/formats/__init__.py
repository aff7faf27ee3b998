"""Each format as named columns, in chunks."""
