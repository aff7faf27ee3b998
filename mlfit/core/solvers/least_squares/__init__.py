"""Least squares, from a QR factor."""
