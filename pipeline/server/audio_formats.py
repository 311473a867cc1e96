"""Encodes audio as it comes."""

from __future__ import annotations

import io
from typing import NamedTuple, cast

import numpy as np
import soxr
from numpy.typing import NDArray

from engine.speech import UNKNOWN_SIZE, wav_header

_OPENAI_RATE = 24_000


class Format(NamedTuple):
    content_type: str
    container: str | None = None
    codec: str | None = None
    bit_rate: int | None = None
    sample_rate: int | None = None
    """None keeps the model's."""


FORMATS = {
    "mp3": Format("audio/mpeg", "mp3", "libmp3lame", 96_000),
    "opus": Format("audio/ogg", "ogg", "libopus", 48_000, _OPENAI_RATE),
    "aac": Format("audio/aac", "adts", "aac", 96_000),
    "flac": Format("audio/flac", "flac", "flac"),
    "wav": Format("audio/wav"),
    # Raw samples have no header, so clients count on this rate.
    "pcm": Format("audio/pcm", sample_rate=_OPENAI_RATE),
}


class Encoder:
    """With `whole`, all the audio comes in one call, and the header states its length."""

    def __init__(self, name: str, model_rate: int, *, whole: bool = False) -> None:
        self.format = FORMATS[name]
        self.sample_rate = rate = self.format.sample_rate or model_rate
        self._resampler = soxr.ResampleStream(model_rate, rate, 1, "int16") if rate != model_rate else None
        self._compressor = _Compressor(self.format, rate, whole) if self.format.codec else None
        self._header_due, self._whole = name == "wav", whole

    def encode(self, pcm: NDArray[np.int16], *, last: bool) -> bytes:
        if self._resampler:
            pcm = self._resampler.resample_chunk(pcm, last=last)
        if self._compressor:
            return self._compressor.encode(pcm, last)
        data = pcm.astype("<i2", copy=False).tobytes()
        if self._header_due:
            self._header_due = False
            return wav_header(self.sample_rate, len(data) if self._whole else UNKNOWN_SIZE) + data
        return data


class _Pipe(io.BytesIO):
    """Tells the muxer that it cannot go back to its header."""

    def seekable(self) -> bool:
        return False


class _Compressor:
    def __init__(self, format: Format, rate: int, whole: bool) -> None:
        import av

        self._rate, self._samples = rate, 0
        self._output = io.BytesIO() if whole else _Pipe()
        # Ogg would otherwise hold back a second of audio for each page.
        options = {} if whole else {"flush_packets": "1", "page_duration": "80000"}
        self._container = av.open(self._output, "w", format=format.container, container_options=options)
        stream = self._container.add_stream(str(format.codec), rate=rate, layout="mono")
        self._stream = cast(av.AudioStream, stream)
        if format.bit_rate:
            self._stream.bit_rate = format.bit_rate

    def encode(self, pcm: NDArray[np.int16], last: bool) -> bytes:
        import av

        if len(pcm):
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(pcm)[None], format="s16", layout="mono")
            frame.sample_rate, frame.pts = self._rate, self._samples
            self._samples += len(pcm)
            self._container.mux(self._stream.encode(frame))
        if last:
            self._container.mux(self._stream.encode(None))
            self._container.close()
        data = self._output.getvalue()
        self._output.seek(0)
        self._output.truncate()
        return data
