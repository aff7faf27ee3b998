"""One small module for each command. Each imports its task only when it runs."""
