"""Files on disk or in an object store, written whole or not at all."""

from pipeline.files.location import Location, explain, is_url, locate

__all__ = ["Location", "explain", "is_url", "locate"]
