"""Scores of a take that a model gives. Only `networks` imports torch."""
