"""Manifests: one row is one utterance."""

from pipeline.manifest.findings import Findings
from pipeline.manifest.ids import with_ids
from pipeline.manifest.metadata import Metadata
from pipeline.manifest.reader import Manifest, open_manifest
from pipeline.manifest.row import COLUMNS, Row, rows
from pipeline.manifest.schema import column, parse_column_options
from pipeline.manifest.validation import validate
from pipeline.manifest.voices import Voices, VoiceSpec
from pipeline.manifest.writer import write_manifest

__all__ = [
    "COLUMNS",
    "Findings",
    "Manifest",
    "Metadata",
    "Row",
    "VoiceSpec",
    "Voices",
    "column",
    "open_manifest",
    "parse_column_options",
    "rows",
    "validate",
    "with_ids",
    "write_manifest",
]
