"""The JSON document, to and from results. For a fit, it is also the model file."""
