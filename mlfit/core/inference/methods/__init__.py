"""A file for each `--interval`, named after it, whose `METHOD` is its class."""
