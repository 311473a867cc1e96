"""One file a format. Each gives a file's cells as they are; `normalise` gives them their meaning."""

from __future__ import annotations

import re
from collections.abc import Mapping

from pipeline.errors import Refusal
from pipeline.files import Location
from pipeline.manifest.encoding import TextDecoder
from pipeline.manifest.formats.delimited import DelimitedSource
from pipeline.manifest.formats.jsonl import COMMENT_MARKS, JsonSource
from pipeline.manifest.formats.parquet import ParquetSource
from pipeline.manifest.formats.source import Source
from pipeline.manifest.formats.textfile import TextFile
from pipeline.manifest.schema import COLUMNS, header_key

_OFFICE = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def open_source(
    location: Location, name: str, columns: Mapping[str, str], decoder: TextDecoder | None = None
) -> Source:
    """Goes by the contents, since names such as `list.txt` say little."""
    with location.open() as stream:
        magic = stream.read(min(4, stream.size()))
    if magic == b"PAR1" or name.lower().endswith(".parquet"):
        return ParquetSource(location, name)
    if magic in _OFFICE:
        raise Refusal(
            f"{name} is not a manifest. Save a spreadsheet as CSV UTF-8; give a book to `pipeline plan`."
        )
    file = TextFile(location, name, decoder or TextDecoder())
    lines = (line.strip() for line in file.lines())
    first = next((line for line in lines if line and not line.startswith(COMMENT_MARKS)), "")
    if first.startswith("{") or re.match(r"\[\s*($|\{|\])", first):
        return JsonSource(file, is_array=first.startswith("["))
    return DelimitedSource(file, {*COLUMNS, *map(header_key, filter(None, columns.values()))})
