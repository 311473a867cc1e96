"""Manifests, runs, and what is made from them."""

import engine.moved  # noqa: F401 (installs its import hook)

__version__ = "0.1.0"
