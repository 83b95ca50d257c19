"""Speed tricks, each behind one call. docs/architecture.md says what each one gains."""
