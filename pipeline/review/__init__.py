"""Judging takes outside a run: `check`, `accept` and `doctor --model`."""
