"""Uses of fits: comparing, checking, simulating and scoring them."""
