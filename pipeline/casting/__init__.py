"""Casting: gives a manifest's rows their voices from a pool. See docs/datasets.md."""

from pipeline.casting.manifest import apply_cast

__all__ = ["apply_cast"]
