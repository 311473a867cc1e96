"""One file a format. Each gives a file's cells as they are; `normalise` gives them their meaning."""

from __future__ import annotations

import re
from collections.abc import Mapping

from pipeline.files import Location
from pipeline.manifest.binary import HEAD_BYTES, refuse_binary
from pipeline.manifest.encoding import TextDecoder
from pipeline.manifest.formats.arrow import ARROW_STARTS, ArrowSource
from pipeline.manifest.formats.delimited import DelimitedSource
from pipeline.manifest.formats.jsonl import COMMENT_MARKS, JsonSource
from pipeline.manifest.formats.parquet import ParquetSource
from pipeline.manifest.formats.source import Source
from pipeline.manifest.formats.textfile import TextFile
from pipeline.manifest.schema import COLUMNS, header_key

_ADVICE = "Save a spreadsheet as CSV UTF-8; give a book to `pipeline plan`."


def open_source(
    location: Location, name: str, columns: Mapping[str, str], decoder: TextDecoder | None = None
) -> Source:
    """Goes by the contents, since names such as `list.txt` say little."""
    with location.open() as stream:
        head = stream.read(min(HEAD_BYTES, stream.size()))
    if head.startswith(b"PAR1") or name.lower().endswith(".parquet"):
        return ParquetSource(location, name)
    if head.startswith(ARROW_STARTS) and (head.startswith(b"ARROW") or name.lower().endswith(".arrow")):
        return ArrowSource(location, name)
    if not name.lower().endswith(".gz"):
        refuse_binary(head, name, "a manifest", _ADVICE)
    file = TextFile(location, name, decoder or TextDecoder())
    lines = (line.strip() for line in file.lines())
    first = next((line for line in lines if line and not line.startswith(COMMENT_MARKS)), "")
    if first.startswith("{") or re.match(r"\[\s*($|\{|\])", first):
        return JsonSource(file, is_array=first.startswith("["))
    return DelimitedSource(file, {*COLUMNS, *map(header_key, filter(None, columns.values()))})
