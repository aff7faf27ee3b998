"""The engine: one search for the maximum of any likelihood, and the uncertainty around it."""
