"""Run folders ▶ training sets. See docs/datasets.md."""

from pipeline.export.settings import ExportSettings

__all__ = ["ExportSettings"]
