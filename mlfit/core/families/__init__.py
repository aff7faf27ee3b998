"""Distributions, one to a file."""
