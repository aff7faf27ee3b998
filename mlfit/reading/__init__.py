"""Bytes to numpy columns: sources, layout detection, block parsing and the cell rules."""
