"""An item's codes stay packed until it is written, so that a shard's items take little memory."""

from __future__ import annotations

import base64
import io

import numpy as np

from pipeline.export.conversations import TURNS
from pipeline.export.items import Item
from pipeline.store.codes import unpacked


def with_code_lists(item: Item, column: str | None, *, joined: bool = False) -> Item:
    """A receipt has the packed bytes as base64."""
    if not column:
        return item
    if joined:
        item = item | {TURNS: [with_code_lists(turn, column) for turn in item[TURNS]]}
    if not (cell := item[column]):
        return item
    return item | {column: unpacked(base64.b64decode(cell) if isinstance(cell, str) else cell).tolist()}


def as_npy(codes: list[list[int]] | None) -> bytes:
    np.save(file := io.BytesIO(), np.array(codes, np.int16) if codes else np.empty((0, 0), np.int16))
    return file.getvalue()
