"""A take's codes: bytes in the ledger, where the driver never looks into them, and lists in the results."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pipeline.store.schema import CODES

Codes = NDArray[np.int16]
"""Frames by codebooks."""

_ROWS_AT_ONCE = 1024


def packed(codes: Codes) -> bytes:
    """Little-endian 16-bit numbers: how many codebooks there are, and then the frames."""
    return codes.shape[1].to_bytes(2, "little") + codes.astype("<i2").tobytes()


def unpacked(data: bytes) -> Codes:
    numbers = np.frombuffer(data, "<i2")
    return numbers[1:].reshape(-1, numbers[0])


def code_columns(pieces: Sequence[Codes], codec: str, rate: float, *, spoken: bool = True) -> dict[str, Any]:
    """For an `Entry`. Codes that are not `spoken` were encoded from the audio."""
    lengths = [len(piece) for piece in pieces] if spoken else None
    return {
        "codes": packed(np.concatenate(pieces)),
        "codec": codec,
        "codec_rate": rate,
        "code_pieces": lengths,
    }


def as_lists(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if cells.null_count == len(cells):
        return pa.chunked_array([pa.nulls(len(cells), CODES.type)])
    starts = range(0, len(cells), _ROWS_AT_ONCE)
    return pa.chunked_array([_lists(cells.slice(start, _ROWS_AT_ONCE).to_pylist()) for start in starts])


def as_bytes(cell: pa.ListScalar) -> bytes | None:
    """As lists of Python's numbers, they would take twenty times the memory."""
    frames = cell.values
    return packed(frames.flatten().to_numpy().reshape(len(frames), -1)) if frames else None


def _lists(cells: list[bytes | None]) -> pa.Array:
    takes = [unpacked(cell) if cell else np.empty((0, 0), np.int16) for cell in cells]
    counts, widths = np.transpose([take.shape for take in takes])
    numbers = np.concatenate([take.ravel() for take in takes])
    frames = pa.ListArray.from_arrays(_offsets(np.repeat(widths, counts)), numbers)
    return pa.ListArray.from_arrays(_offsets(counts), frames, mask=pa.array(counts == 0))


def _offsets(lengths: NDArray[np.integer]) -> NDArray[np.int32]:
    return np.concatenate([[0], lengths.cumsum()]).astype(np.int32)
