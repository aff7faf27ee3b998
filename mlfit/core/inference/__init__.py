"""Estimates with their uncertainty, and tests on them."""
