"""A page over a run folder, to proof-listen, fix and deliver a book. See docs/studio.md."""
