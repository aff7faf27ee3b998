"""The command line. Modules here import numpy only once a command runs."""
