"""How chapters are encoded, and the limits that the encoded files are held to."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Literal

from pipeline.errors import Refusal

AAC_FRAME = 1024
# The rates that AAC and MP3 share and that players of books accept.
_RATES = (16_000, 22_050, 24_000, 32_000, 44_100, 48_000)
_LOSSLESS = {"wav": "pcm_s16le", "flac": "flac"}
_MP3_BITRATES = (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)


@dataclass(frozen=True)
class Limit:
    quantity: str
    """A field of `Measurement`."""
    name: str
    unit: str
    low: float = -math.inf
    high: float = math.inf

    def __str__(self) -> str:
        if self.low == self.high:
            return f"{self.low:g}"
        return f"at most {self.high:g}" if self.low == -math.inf else f"{self.low:g} to {self.high:g}"


_COMPLETE = Limit("length_error_ms", "length error", "ms", -50, 50)
PLAYER_LIMITS = (
    Limit("speech_db", "speech level", "dB", -26, -16),
    Limit("peak_db", "peak", "dB", high=-1),
    _COMPLETE,
)
RETAIL_LIMITS = (
    Limit("rms_db", "RMS", "dB", -23, -18),
    Limit("peak_db", "peak", "dB", high=-3),
    Limit("noise_db", "noise floor", "dB", high=-60),
    Limit("rate_khz", "sample rate", "kHz", 44.1, 44.1),
    Limit("constant_kbps", "constant bit rate", "kbit/s", 192, 320),
    Limit("minutes", "length", "min", high=120),
    Limit("head_s", "room at the head", "s", 0.5, 5),
    Limit("tail_s", "room at the tail", "s", 1, 5),
    _COMPLETE,
)


@dataclass(frozen=True, kw_only=True)
class Preset:
    name: str
    codec: Literal["aac", "mp3", "wav", "flac"]
    rate: int
    kbps: int
    limits: tuple[Limit, ...] = PLAYER_LIMITS
    loudness: float = -19.5
    ceiling_db: float = -3.8
    """Under the retail limit by what a codec usually adds to a peak."""
    head_s: float = 0.4
    tail_s: float = 2.0
    room_tone_db: float | None = None
    max_seconds: float = math.inf
    tempo: float = field(default=1.0, repr=False)

    @property
    def recipe(self) -> tuple[object, ...]:
        """All that shapes a chapter but its takes. The usual tempo leaves no trace."""
        return (self,) if self.tempo == 1 else (self, self.tempo)

    @property
    def delay(self) -> int:
        """Samples that a decoder gives before the first one encoded. For MP3, decoders skip them."""
        return AAC_FRAME if self.codec == "aac" else 0

    @property
    def output_arguments(self) -> list[str]:
        if self.codec in _LOSSLESS:
            return ["-c:a", _LOSSLESS[self.codec], "-sample_fmt", "s16", "-f", self.codec]
        rate = ["-b:a", f"{self.kbps}k"]
        if self.codec == "mp3":
            return ["-c:a", "libmp3lame", *rate, "-id3v2_version", "0", "-f", "mp3"]
        # The slower coder sounds better only at low bit rates.
        coder = "fast" if self.kbps >= 64 else "twoloop"
        return ["-c:a", "aac", "-aac_coder", coder, *rate, "-fflags", "+bitexact", "-f", "adts"]


def choose(format: str, *, retail: bool, kbps: int | None, take_rate: int) -> Preset:
    """The preset for takes whose highest sample rate is `take_rate`."""
    if retail:
        # Shops reject digital silence, so pauses are filled with faint noise.
        return Preset(
            name="retail",
            codec="mp3",
            rate=44_100,
            kbps=kbps or 192,
            limits=RETAIL_LIMITS,
            head_s=1.0,
            tail_s=3.0,
            room_tone_db=-75,
            max_seconds=119 * 60,
        )
    if format in _LOSSLESS:
        # Six hours stay well within the 4 GB of a WAV file.
        return Preset(
            name=format,
            codec="wav" if format == "wav" else "flac",
            rate=take_rate,
            kbps=0,
            max_seconds=6 * 3600,
        )
    kbps = kbps or 64
    rate = next((rate for rate in _RATES if rate >= take_rate), _RATES[-1])
    codec: Literal["aac", "mp3"] = "aac" if format == "m4b" else "mp3"
    # Both encoders silently cap the bit rate at a low sample rate.
    if (codec == "mp3" and kbps > 160 and rate < 32_000) or (codec == "aac" and kbps * 1000 > 6 * rate):
        rate = 44_100
    return Preset(name=codec, codec=codec, rate=rate, kbps=kbps)


def check_bitrate(format: str, *, retail: bool, kbps: int) -> None:
    if format in _LOSSLESS:
        raise Refusal(f"{format.upper()} files are lossless, and have no bit rate to set.")
    if format == "m4b":
        if not 24 <= kbps <= 256:
            raise Refusal(f"The bit rate of an M4B must be 24 to 256 kbit/s, not {kbps}.")
        return
    allowed = [rate for rate in _MP3_BITRATES if rate >= 192 or not retail]
    if kbps not in allowed:
        kind = "a retail MP3" if retail else "an MP3"
        raise Refusal(f"The bit rate of {kind} must be one of {', '.join(map(str, allowed))}, not {kbps}.")
