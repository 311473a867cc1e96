"""The driver's side of speaking: it hands rows to workers, and records what they finish."""
