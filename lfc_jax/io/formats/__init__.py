"""A file for each format, from bytes to a table or an array, and back."""
