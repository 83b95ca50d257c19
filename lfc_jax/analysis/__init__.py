"""Statistics for users: on workers, on audits, and on where to ask next."""
