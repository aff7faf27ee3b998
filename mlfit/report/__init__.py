"""Results to tables, delimited text and pictures. Computes no statistics."""
