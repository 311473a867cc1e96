"""Encodes audio as it comes."""

from __future__ import annotations

import contextlib
import io
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np
import soxr
from numpy.typing import NDArray

from engine.speech import UNKNOWN_SIZE, wav_header

if TYPE_CHECKING:
    from av import AudioFrame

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

    def __init__(self, name: str, model_rate: int, *, whole: bool = False, speed: float = 1) -> None:
        self.format = FORMATS[name]
        self.sample_rate = rate = self.format.sample_rate or model_rate
        self._resampler = soxr.ResampleStream(model_rate, rate, 1, "int16") if rate != model_rate else None
        self._compressor = _Compressor(self.format, rate, whole) if self.format.codec else None
        self._stretcher = _Stretcher(model_rate, speed) if speed != 1 else None
        self.is_slow = bool(self._compressor or self._stretcher)
        self._header_due, self._whole = name == "wav", whole

    def encode(self, pcm: NDArray[np.int16], *, last: bool) -> bytes:
        if self._stretcher:
            pcm = self._stretcher.stretch(pcm, last)
        if self._resampler:
            pcm = self._resampler.resample_chunk(pcm, last=last)
        if self._compressor:
            return self._compressor.encode(pcm, last)
        data = pcm.astype("<i2", copy=False).tobytes()
        if self._header_due:
            self._header_due = False
            return wav_header(self.sample_rate, len(data) if self._whole else UNKNOWN_SIZE) + data
        return data


class _Stretcher:
    """Changes the pace and keeps the pitch."""

    def __init__(self, rate: int, speed: float) -> None:
        import av.filter

        self._rate, self._samples, self._graph = rate, 0, av.filter.Graph()
        source = self._graph.add("abuffer", f"sample_rate={rate}:sample_fmt=s16:channel_layout=mono")
        # One filter goes from half to twice the speed without skipping samples.
        steps = [speed] if 0.5 <= speed <= 2 else [speed**0.5] * 2
        filters = [self._graph.add("atempo", repr(float(step))) for step in steps]
        self._graph.link_nodes(source, *filters, self._graph.add("abuffersink")).configure()

    def stretch(self, pcm: NDArray[np.int16], last: bool) -> NDArray[np.int16]:
        if len(pcm):
            self._graph.push(_frame(pcm, self._rate, self._samples))
            self._samples += len(pcm)
        if last:
            self._graph.push(None)
        pieces = [pcm[:0]]
        with contextlib.suppress(BlockingIOError, EOFError):
            while True:
                pieces.append(cast("NDArray[np.int16]", self._graph.pull().to_ndarray()[0]))
        return np.concatenate(pieces)


def _frame(pcm: NDArray[np.int16], rate: int, start: int) -> AudioFrame:
    import av

    frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(pcm)[None], format="s16", layout="mono")
    frame.sample_rate, frame.pts = rate, start
    return frame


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
        if len(pcm):
            frame = _frame(pcm, self._rate, self._samples)
            self._samples += len(pcm)
            self._container.mux(self._stream.encode(frame))
        if last:
            self._container.mux(self._stream.encode(None))
            self._container.close()
        data = self._output.getvalue()
        self._output.seek(0)
        self._output.truncate()
        return data
