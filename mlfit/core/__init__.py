"""Numbers in, numbers out. Nothing here reads, prints or formats."""
