"""Makes a person's recording a row's take."""

from __future__ import annotations

import hashlib
import os

import numpy as np

from engine.clips import decode_audio
from pipeline.errors import Refusal
from pipeline.files import locate
from pipeline.review.offers import on_offer, state_of
from pipeline.store import Entry, RunFolder
from pipeline.store.edits import converted
from pipeline.store.results import find_rows
from pipeline.store.shard import WHOLE
from pipeline.store.takes import credit_to, is_cut, take_folder

MAX_MINUTES = 20
MAX_BYTES = 1 << 30


def replace(folder: RunFolder, id: str, file: str | os.PathLike[str]) -> Entry:
    source = locate(file)
    try:
        with source.open() as stream:
            if stream.size() > MAX_BYTES:
                raise Refusal(f"{source} is over {MAX_BYTES >> 30} GB. A recording is of one row.")
            data = bytes(stream.read())
    except OSError as error:
        raise Refusal(f"Cannot read {source}: {error}") from error
    return replace_with(folder, id, data, source.name)


def replace_with(folder: RunFolder, id: str, data: bytes, name: str, *, offer: bool = False) -> Entry:
    """`data` is a sound file of any format, and `name` is what the results credit. Other takes are kept.

    With `offer` it only joins the row's takes, until `accept` picks it.
    """
    if is_cut(data):
        raise Refusal(f"{name} is {'cut short' if data else 'empty'}.")
    sound = decode_audio(data, name, 60 * MAX_MINUTES)
    if sound.duration > 60 * MAX_MINUTES:
        raise Refusal(f"{name} is longer than {MAX_MINUTES} minutes. A recording is of one row.")
    if not len(sound.samples) or not np.isfinite(sound.samples).all():
        raise Refusal(f"{name} holds no samples, or some that are not numbers.")
    with folder.writing() as writer:
        with folder.rows() as rows:
            [(position, row_hash)] = find_rows(rows, [id])
        latest = state_of(folder, id, row_hash)
        digest = hashlib.sha256(data).hexdigest()[:16]
        entry = Entry(id, row_hash, "replace", "ok", latest.attempts, model=credit_to(name), revision=digest)
        entry = converted(folder, entry, take_folder(position, WHOLE), sound.samples, sound.sample_rate)
        writer.append(on_offer([entry], latest) if offer else [entry])
    return entry
