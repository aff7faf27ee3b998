"""Maximum-likelihood estimates, each beside its unbiased form and its uncertainty."""

__version__ = "0.1.0"
