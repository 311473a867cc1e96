"""A plan as a file that a person edits: what they changed, and how that meets a new draft."""
