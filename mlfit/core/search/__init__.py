"""Numerics on a likelihood: the ascent, its maximum, and profiles."""
