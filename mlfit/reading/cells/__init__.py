"""What one cell holds."""
