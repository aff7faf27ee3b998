"""Whether new data still follows a baseline."""
