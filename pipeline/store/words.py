"""The ledger times the words that were said. The results give those that are written."""

from __future__ import annotations

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.languages.word_times import retimed
from pipeline.manifest.sounds import without_tags

_ROWS_AT_ONCE = 1024
"""As Python's objects, words take ten times the memory."""


def as_written(words: pa.ChunkedArray, rows: pa.Table) -> pa.ChunkedArray:
    """It is done as they are read, since a row keeps its take when only its written text is edited."""
    if words.null_count == len(words) or "spoken" not in rows.column_names:
        return words
    differs = pc.and_(words.is_valid(), pc.not_equal(rows["spoken"], rows["text"]).fill_null(False))
    if not pc.any(differs).as_py():
        return words
    made = []
    for batch in pa.table([words, rows["text"], differs], ["words", "text", "differs"]).to_batches(
        _ROWS_AT_ONCE
    ):
        cells = zip(*(column.to_pylist() for column in batch.columns), strict=True)
        timed = [retimed(without_tags(text), said) if is_other else said for said, text, is_other in cells]
        made.append(pa.array(timed, words.type))
    return pa.chunked_array(made)
