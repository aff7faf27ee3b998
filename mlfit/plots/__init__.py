"""The series behind each command's picture. The report draws them, and computes nothing."""
