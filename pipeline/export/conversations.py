"""A conversation as one recording, with each turn's place in it."""

from __future__ import annotations

import io
import random
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import soundfile
from numpy.typing import NDArray

from pipeline.export.items import Item, item_key
from pipeline.languages.word_times import shifted
from pipeline.manifest.conversations import CONVERSATION, SPEAKER
from pipeline.store import AudioFormat

TURNS = "turns"
CHANNELS = {"mono": 1, "stereo": 2}
_GAP_SECONDS = (0.15, 0.7)
_PLACE = [("channel", pa.int32()), ("start_s", pa.float64()), ("end_s", pa.float64())]
_TEXTS = ("text", "spoken", "written")
_OF_ONE_TAKE = ("seed", "check_score", "error_rate", "transcript")


def joined_schema(turn: pa.Schema) -> pa.Schema:
    """A turn's columns, each with the value that all the turns share; then the turns."""
    return turn.append(pa.field(TURNS, pa.list_(pa.struct([*turn, *_PLACE]))))


def joined_item(turns: Sequence[Item], name: str) -> Item:
    """Its turns get their times once their audio is at the set's rate."""
    first = turns[0]
    item = {key: value if all(turn[key] == value for turn in turns) else None for key, value in first.items()}
    item |= dict.fromkeys(_OF_ONE_TAKE)
    item |= {key: "\n".join(turn[key] for turn in turns) for key in _TEXTS if key in first}
    key = item_key(name, " ".join(turn["key"] for turn in turns))
    return item | {"key": key, "id": name, CONVERSATION: first[CONVERSATION], TURNS: list(turns)}


def mixed(
    item: Item, takes: Sequence[NDArray[np.int16]], rate: int, channels: int, seed: int, words: str | None
) -> tuple[Item, NDArray[np.int16]]:
    """Speakers take the channels in turn, as they first speak. `words` is the column of word times."""
    chance, speakers = random.Random(f"{seed} {item['id']}"), dict[str, int]()
    turns, places, start = [], [], 0
    for turn, take in zip(item[TURNS], takes, strict=True):
        channel = speakers.setdefault(turn[SPEAKER].casefold(), len(speakers)) % channels
        places.append((slice(start, end := start + len(take)), channel))
        measured = {"duration_s": len(take) / rate, "sample_rate": rate}
        if words and turn[words]:
            turn = turn | {words: shifted(turn[words], start / rate)}
        turns.append(turn | measured | {"channel": channel, "start_s": start / rate, "end_s": end / rate})
        gap = chance.uniform(*_GAP_SECONDS)
        start = end + round(rate * (gap if turn.get("pause_after") is None else turn["pause_after"]))
    pcm = np.zeros((end, channels), np.int16)
    for place, take in zip(places, takes, strict=True):
        pcm[place] = take
    if words and all(turn[words] for turn in turns):
        item = item | {words: [word for turn in turns for word in turn[words]]}
    return item | {TURNS: turns}, pcm


def encoded(pcm: NDArray[np.int16], rate: int, format: AudioFormat) -> bytes:
    soundfile.write(file := io.BytesIO(), pcm, rate, format=format.upper(), subtype="PCM_16")
    return file.getvalue()


def rttm_lines(item: Item) -> Iterator[bytes]:
    """RTTM counts channels from 1, and splits at spaces."""
    for turn in item[TURNS]:
        place = f"{item['key']} {turn['channel'] + 1} {turn['start_s']:.3f} {turn['duration_s']:.3f}"
        yield f"SPEAKER {place} <NA> <NA> {'_'.join(turn[SPEAKER].split())} <NA> <NA>\n".encode()
