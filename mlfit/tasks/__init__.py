"""One function for each command, joining the reader to the core."""
