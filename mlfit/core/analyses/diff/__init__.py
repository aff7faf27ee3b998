"""How much two samples differ: the tests behind `diff`, for a batch of comparisons at once."""
