"""From a summary of rows to a Solution. No solver builds a result."""
