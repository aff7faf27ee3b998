"""The likelihood of Gaussian rows that share effects, or a past."""
