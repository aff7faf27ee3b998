"""The exports of benchmark tools, as a table with a row for each measurement."""
