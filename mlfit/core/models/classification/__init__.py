"""Class probabilities given the inputs."""
