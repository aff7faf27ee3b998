"""Bytes to lines and records."""
