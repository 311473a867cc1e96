"""The name and the bytes of a take's file."""

from __future__ import annotations

import io
import re
import struct
from typing import Literal

import numpy as np
import xxhash
from numpy.typing import NDArray

from engine.speech import wav_header
from pipeline.store.packs import Packed
from pipeline.store.shard import Shard

AudioFormat = Literal["wav", "flac", "opus"]

ACCEPTED = "audio"
REJECTED = "rejected"
KEPT = "kept"
ROWS_PER_FOLDER = 1000
HASH_IN_NAME = 0xFFFF_FFFF_FFFF

_RECORDING = "file:"
_UNSAFE = re.compile(r"[^A-Za-z0-9_-]+")
_TAKE_NAME = re.compile(r"-[0-9a-f]{12}-(\d+)\.(wav|flac|opus)(\.\d+\.tmp)?$")
_HASH = re.compile(r"-([0-9a-f]{12})-\w+\.\w+$")
_WAV_HEADER = 44
_OPUS_RATES = (8_000, 12_000, 16_000, 24_000, 48_000)
_OGG_HEADER, _OGG_LAST_PAGE = 27, 4
# A program that writes a WAV to a pipe declares about 2 or 4 GiB.
_UNKNOWN_SIZE = 0x7FFF_0000


def safe_name(text: str) -> str:
    return _UNSAFE.sub("_", text)[:64].strip("_-") or "x"


def take_folder(position: int, shard: Shard) -> str:
    return f"{shard.prefix}{position // (ROWS_PER_FOLDER * shard.count):04d}"


def take_path(
    *, folder: str, id: str, row_hash: int, attempt: int, format: AudioFormat, rejected: bool = False
) -> str:
    """The hash and the attempt make the name unique, so no take ever replaces another."""
    return f"{REJECTED if rejected else ACCEPTED}/{folder}/{take_stem(id, row_hash)}-{attempt}.{format}"


def take_stem(id: str, row_hash: int) -> str:
    return f"{safe_name(id)}-{row_hash & HASH_IN_NAME:012x}"


def hash_of(path: str) -> int | None:
    """As much of its row's hash as a take's name holds."""
    match = _HASH.search(path)
    return int(match[1], 16) if match else None


def is_take_name(name: str) -> bool:
    """Whether `take_path` could have given this name, to a whole file or to one being written."""
    return _TAKE_NAME.search(name) is not None


def attempt_of(path: str | None) -> int | None:
    match = _TAKE_NAME.search(path or "")
    return int(match[1]) if match else None


def moved(path: str, top: str) -> str:
    """A take's path under another top folder. For a take in a pack, that is a file of its own."""
    if take := Packed.parse(path):
        return f"{top}/{take.pack.partition('/')[2].rpartition('-')[0]}/{take.name}"
    return f"{top}/{path.partition('/')[2]}"


def credit_to(file_name: str) -> str:
    """What `model` holds for a person's recording."""
    return _RECORDING + file_name


def recording_of(model: str | None) -> str | None:
    """The name of the file that a row's `model` credits; None for a model's take."""
    return model.removeprefix(_RECORDING) if model and model.startswith(_RECORDING) else None


def checksum(*pieces: bytes | memoryview) -> int:
    """It is to show edits, not forgeries. Even a CRC would add a tenth to a worker's CPU time."""
    digest = xxhash.xxh3_64()
    for piece in pieces:
        digest.update(piece)
    return int.from_bytes(digest.digest(), signed=True)


def stored_rate(sample_rate: int, format: str | None) -> int:
    """Opus has five rates, so others are raised to the next of them."""
    if format != "opus":
        return sample_rate
    return next((rate for rate in _OPUS_RATES if rate >= sample_rate), _OPUS_RATES[-1])


def resampled(pcm: NDArray[np.int16], rate: int, wanted: int) -> NDArray[np.int16]:
    if rate == wanted:
        return pcm
    import soxr

    return rounded(soxr.resample(pcm / np.float32(32768), rate, wanted))


def encode_take(pcm: NDArray[np.int16], sample_rate: int, format: AudioFormat) -> list[bytes | memoryview]:
    """The file in pieces. A WAV's samples are not copied, which would hold the GIL."""
    if format != "wav":
        import soundfile

        file = io.BytesIO()
        container, codec = ("FLAC", "PCM_16") if format == "flac" else ("OGG", "OPUS")
        soundfile.write(file, pcm, sample_rate, format=container, subtype=codec)
        return [file.getbuffer()]
    data = np.ascontiguousarray(pcm, dtype="<i2").view(np.uint8).data
    return [wav_header(sample_rate, len(data)), data]


def decode_take(data: bytes) -> tuple[NDArray[np.int16], int]:
    """Mono samples and their rate."""
    import soundfile

    with soundfile.SoundFile(io.BytesIO(data)) as file:
        # libsndfile does not scale floats, as an editor may save them, when it is asked for integers.
        # Nor does it clip a lossy codec's overshoots.
        if file.subtype in ("FLOAT", "DOUBLE", "OPUS"):
            return rounded(file.read(dtype="float32", always_2d=True).mean(axis=1)), file.samplerate
        pcm = file.read(dtype="int16", always_2d=True)
    return (pcm[:, 0] if pcm.shape[1] == 1 else pcm.mean(axis=1).astype(np.int16)), file.samplerate


def rounded(samples: NDArray[np.floating]) -> NDArray[np.int16]:
    """On libsndfile's scale, so 16-bit samples that it read as floats come back as they were."""
    return np.clip(np.nan_to_num(samples * 32768).round(), -32768, 32767).astype(np.int16)


def is_remnant(data: bytes, size: int | None) -> bool:
    """Whether this is no more than the start of a WAV that was `size` bytes long."""
    return len(data) <= _WAV_HEADER or len(data) < int.from_bytes(data[4:8], "little") + 8 == size


def is_cut(data: bytes) -> bool:
    """Whether a WAV, FLAC or Ogg file ends before its header says. One that an editor shortened does not."""
    import soundfile

    if b"RIFF".startswith(data[:4]):
        start = 12
        while start + 8 <= len(data):
            name, size = struct.unpack_from("<4sI", data, start)
            if name == b"data":
                return len(data) < start + 8 + size and size < _UNKNOWN_SIZE
            start += 8 + size + size % 2
        return True
    if b"OggS".startswith(data[:4]):
        start, flags = 0, 0
        while data.startswith(b"OggS", start) and (sizes := start + _OGG_HEADER) <= len(data):
            flags, count = data[start + 5], data[sizes - 1]
            start = sizes + count + sum(data[sizes : sizes + count])
        return start > len(data) or not flags & _OGG_LAST_PAGE
    if not b"fLaC".startswith(data[:4]):
        return False
    try:
        with soundfile.SoundFile(io.BytesIO(data)) as file:
            return len(file.read(dtype="int16")) < file.frames
    except soundfile.SoundFileError:
        return True
