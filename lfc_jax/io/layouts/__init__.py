"""How a table arranges its annotations: a row for each, or a column for each worker."""
