"""What is fitted, how its rows were seen, and what is asked of it."""
