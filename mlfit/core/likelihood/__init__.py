"""The log-likelihood: observations, the map of parameters, priors and typed densities."""
