"""Gaussian rows that share effects, or a past: by maximum likelihood, and by REML."""
