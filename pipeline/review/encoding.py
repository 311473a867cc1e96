"""Gives codes to the finished takes that have none, by encoding their audio."""

from __future__ import annotations

import functools
import time
from collections.abc import Iterator

from engine import Codec
from engine.catalog import codec_of, describe
from engine.speech import PCM_SCALE
from pipeline.store import RunFolder
from pipeline.store.codes import code_columns
from pipeline.store.entry import Entry, from_table
from pipeline.store.ledger import OK
from pipeline.store.results import row_batches, states_of
from pipeline.store.schema import VOUCHING
from pipeline.store.takes import decode_take

_SAVE_SECONDS = 10


def require_codec(folder: RunFolder) -> None:
    for model in folder.info.get("models", ()):
        codec_of(describe(model["name"]))


def add_codes(folder: RunFolder, device: str | None) -> int:
    """Returns how many takes got them."""
    revisions = {model["name"]: model["revision"] for model in folder.info.get("models", ())}
    codec_for = functools.cache(lambda name: Codec(name, device=device, revision=revisions[name]))
    count, saved_at, entries = 0, time.monotonic(), list[Entry]()
    with folder.writing() as writer:
        try:
            for entry, data in _lacking(folder):
                # A recording has no model, and takes the run's.
                codec = codec_for(entry.model if entry.model in revisions else next(iter(revisions)))
                entries.append(_encoded(entry, data, codec))
                count += 1
                if time.monotonic() - saved_at > _SAVE_SECONDS:
                    writer.append(entries)
                    writer.compact()
                    saved_at, entries = time.monotonic(), []
        finally:
            writer.append(entries)
    return count


def _lacking(folder: RunFolder) -> Iterator[tuple[Entry, bytes]]:
    ledger = folder.ledger()
    with folder.rows() as file:
        for batch in row_batches(file, ["row_hash", "skip"]):
            hashes = batch["row_hash"].to_numpy()[states_of(batch, ledger).status == OK]
            lacks = ledger.latest(hashes, ["codec"])["codec"].is_null().to_numpy()
            for entry in from_table(ledger.latest(hashes[lacks])):
                if (data := folder.takes.find(entry.audio_path or "")) and entry.describes(data):
                    yield entry, data


def _encoded(entry: Entry, data: bytes, codec: Codec) -> Entry:
    pcm, rate = decode_take(data)
    codes = codec.encode(pcm.astype("float32") / PCM_SCALE, rate)
    event = entry.event if entry.event in VOUCHING else "check"
    return entry._replace(event=event, **code_columns([codes], codec.name, codec.rate, spoken=False))
