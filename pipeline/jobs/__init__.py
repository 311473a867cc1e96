"""A job file: a run, and what is made from it, on this machine or through Ray's job server."""
