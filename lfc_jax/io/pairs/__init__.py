"""Pairwise votes, and what is known of their order."""
