"""Audio that a person made or changed, as a row's take."""

from __future__ import annotations

import hashlib
import io
from datetime import UTC, datetime

import numpy as np
from numpy.typing import NDArray

from pipeline.errors import Refusal
from pipeline.store.entry import Entry
from pipeline.store.reader import RunReader
from pipeline.store.takes import (
    ACCEPTED,
    AudioFormat,
    checksum,
    decode_take,
    encode_take,
    is_cut,
    moved,
    rounded,
    take_stem,
)


class Unfit(Refusal):
    """A file that cannot be a take."""


def as_it_is(folder: RunReader, take: Entry, path: str, data: bytes) -> Entry:
    """The entry for `data`, the file at `path`. An edit at another rate is used through a converted copy."""
    import soundfile

    url = (folder.root / path).url
    if is_cut(data):
        raise Unfit(f"The file {url} is cut short. `pipeline redo` makes a new take.")
    try:
        pcm, rate = decode_take(data)
    except soundfile.SoundFileError as error:
        raise Unfit(f"The take {url} is not a sound file.") from error
    if not len(pcm):
        raise Unfit(f"The take {url} is empty. `pipeline redo` makes a new one.")
    if not take.describes(data):
        take = take.as_edited()
    is_foreign = soundfile.info(io.BytesIO(data)).format in ("MP3", "OGG") and not path.endswith(".opus")
    if is_foreign or rate != (folder.sample_rate(take.model) or rate):
        return converted(folder, take, moved(path, ACCEPTED).split("/")[-2], pcm / 32768, rate)
    return _holding(take, path, data, len(pcm), rate)


def converted(folder: RunReader, take: Entry, place: str, samples: NDArray[np.floating], rate: int) -> Entry:
    """Writes the samples in the run's rate and format, under a name that no run gives.

    A person's audio is not put through a lossy codec: in an Opus run it is FLAC.
    """
    import soxr

    wanted = folder.sample_rate(take.model) or rate
    is_wav = folder.info.get("settings", {}).get("audio_format") in (None, "wav")
    format: AudioFormat = "wav" if is_wav else "flac"
    pcm = rounded(samples if rate == wanted else soxr.resample(samples, rate, wanted))
    data = b"".join(encode_take(pcm, wanted, format))
    name = f"{take_stem(take.id, take.row_hash)}-r{hashlib.sha256(data).hexdigest()[:8]}.{format}"
    folder.takes.put(path := f"{ACCEPTED}/{place}/{name}", data)
    return _holding(take, path, data, len(pcm), wanted)


def _holding(take: Entry, path: str, data: bytes, samples: int, rate: int) -> Entry:
    return take._replace(
        status="ok",
        audio_path=path,
        rejected_path=None,
        error_kind=None,
        error=None,
        audio_bytes=len(data),
        audio_hash=checksum(data),
        sample_rate=rate,
        duration_s=samples / rate,
        finished_at=datetime.now(UTC),
    )
