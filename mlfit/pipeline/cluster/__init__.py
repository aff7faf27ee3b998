"""The second executor: the same summarising, on the workers of a Dask cluster."""
