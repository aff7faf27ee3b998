"""A function of the inputs plus Gaussian noise."""
