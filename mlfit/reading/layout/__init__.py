"""Where the table lies in a text, and how it is split."""
