"""Arithmetic that knows no statistics: searches, formulas, special functions."""
