"""Panels as pictures."""
