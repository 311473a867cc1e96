"""Reads reference clips as people have them, and checks that they can be cloned."""

from __future__ import annotations

import io
import os
import re
import shutil
import subprocess
import tempfile
import unicodedata
import urllib.request
from http.client import HTTPException
from pathlib import Path
from urllib.parse import quote, urlsplit

import numpy as np
import soundfile
from numpy.typing import NDArray

from engine.errors import ClipError
from engine.voice import Clip

MIN_SECONDS, MAX_SECONDS = 1.0, 60.0
MAX_BYTES = 100 * 2**20

_RATES = range(4_000, 768_001)
_SILENT_PEAK = 10 ** (-50 / 20)
_CLIPPED_SHARE = 0.01
# Letters a second of sound. Readers manage about 13; the limits leave room for any real speaker.
_SLOWEST, _FASTEST = 2.0, 35.0
_MP3_LENGTH = re.compile(rb"(Xing|Info)\0\0\0")
# Playlists are left out: they make ffmpeg open other files.
_FFMPEG_FORMATS = "mov,aac,matroska,ogg,mp3,wav,flac,asf,amr,caf,aiff"


def read_clip(source: str | os.PathLike[str] | bytes, *, name: str | None = None) -> Clip:
    """Decodes a path, an http(s) URL or a file's bytes to mono. `name` stands for it in errors."""
    name = name or ("the clip" if isinstance(source, bytes) else os.fspath(source))
    data = source if isinstance(source, bytes) else fetch_clip(os.fspath(source), name)
    if not data:
        raise ClipError(f"Cannot read {name}: the file is empty.")
    if len(data) > MAX_BYTES:
        raise ClipError(
            f"Cannot read {name}: it is over {MAX_BYTES >> 20} MB. Cut 5 to 15 s of speech from it."
        )
    clip = decode_audio(data, name, MAX_SECONDS)
    if clip.duration > MAX_SECONDS:
        raise ClipError(f"Cannot clone {name}: it is longer than {MAX_SECONDS:g} s. Use 5 to 15 s of speech.")
    return clip


def decode_audio(data: bytes, name: str, seconds: float) -> Clip:
    """A sound file of any format, in mono. It stops just after `seconds`: a small file can hold hours."""
    try:
        channels, rate = _decode(data, name, seconds)
    except soundfile.SoundFileError:
        channels, rate = _decode(_convert(data, name, seconds), name, seconds)
    return Clip(_mono(channels), rate)


def check_clip(clip: Clip, transcript: str | None = None, *, name: str = "the clip") -> None:
    """Raises `ClipError` if a clone of this clip is bound to be bad."""
    if fault := _sound_fault(clip) or (transcript is not None and _transcript_fault(clip, transcript)):
        raise ClipError(f"Cannot clone {name}: {fault}")


def fetch_clip(source: str, name: str) -> bytes:
    try:
        if source.lower().startswith(("http://", "https://")):
            with urllib.request.urlopen(quote(source, safe="%/:=&?~#+!$,;'@()*[]"), timeout=30) as response:
                data = response.read(MAX_BYTES + 1)
                if response.length and len(data) <= MAX_BYTES:
                    raise ClipError(f"Cannot read {name}: the download broke off.")
                return data
        if source.lower().startswith("file://"):
            source = urllib.request.url2pathname(urlsplit(source).path)
        with open(os.path.expanduser(source), "rb") as file:
            return file.read(MAX_BYTES + 1)
    except ClipError:
        raise
    except (OSError, ValueError, HTTPException) as error:
        raise ClipError(f"Cannot read {name}: {getattr(error, 'strerror', None) or error}.") from error


def _decode(data: bytes, name: str, seconds: float) -> tuple[NDArray[np.float32], int]:
    with soundfile.SoundFile(io.BytesIO(data)) as file:
        if file.samplerate not in _RATES or file.channels > 8:
            raise ClipError(
                f"Cannot read {name}: {file.channels} channel(s) at {file.samplerate} Hz is not speech."
            )
        if file.format == "MP3" and not _MP3_LENGTH.search(data) and shutil.which("ffmpeg"):
            # libsndfile would guess the length from the first frame, and stop there.
            return _decode(_convert(data, name, seconds), name, seconds)
        channels = file.read(int(seconds * file.samplerate) + 1, dtype="float32", always_2d=True)
    return channels, file.samplerate


def _convert(data: bytes, name: str, seconds: float) -> bytes:
    """What libsndfile cannot read (M4A, WebM), as a WAV."""
    if not (ffmpeg := shutil.which("ffmpeg")):
        raise ClipError(f"Cannot read {name}: it is not WAV, FLAC, MP3 or OGG. For M4A, install ffmpeg.")
    with tempfile.TemporaryDirectory() as folder:
        # Not a pipe: an M4A's index is usually at its end.
        source, target = Path(folder, "clip"), Path(folder, "clip.wav")
        source.write_bytes(data)
        reading = ["-protocol_whitelist", "file", "-format_whitelist", _FFMPEG_FORMATS, "-i", str(source)]
        writing = ["-vn", "-t", str(seconds + 1), "-c:a", "pcm_f32le", str(target)]
        try:
            subprocess.run(
                [ffmpeg, "-nostdin", *reading, *writing], capture_output=True, check=True, timeout=120
            )
        except subprocess.SubprocessError as error:
            raise ClipError(
                f"Cannot read {name}: it is damaged, or is not audio (WAV, FLAC, MP3, OGG or M4A)."
            ) from error
        return target.read_bytes()


def _mono(channels: NDArray[np.float32]) -> NDArray[np.float32]:
    """The channels' mean, or the loudest alone where they are out of phase and would cancel."""
    mean = channels.mean(axis=1)
    energies = np.square(channels).sum(axis=0)
    if np.square(mean).sum() < 0.1 * energies.max():
        return np.ascontiguousarray(channels[:, energies.argmax()])
    return mean


def _sound_fault(clip: Clip) -> str | None:
    if not MIN_SECONDS <= clip.duration <= MAX_SECONDS:
        return (
            f"it lasts {clip.duration:.2f} s, and must last {MIN_SECONDS:g} to {MAX_SECONDS:g} s. "
            "Use 5 to 15 s of speech."
        )
    if not np.isfinite(clip.samples).all():
        return "some of its samples are not numbers."
    if np.abs(clip.samples - clip.samples.mean()).max() < _SILENT_PEAK:
        return "it is silent."
    levels = np.abs(clip.samples)
    # Flat tops show clipping even after the level was lowered; overshoot shows it after lossy coding.
    clipped = float(np.mean(levels >= 0.99 * min(1.0, float(levels.max()))))
    if clipped > _CLIPPED_SHARE and (levels.max() >= 0.99 or _has_flat_tops(levels)):
        return f"it is clipped ({clipped:.0%} of its samples are at the limit). Record it at a lower level."
    return None


def _has_flat_tops(levels: NDArray[np.float32]) -> bool:
    top = levels >= 0.9999 * levels.max()
    return bool(np.mean(top[:-2] & top[1:-1] & top[2:]) > _CLIPPED_SHARE / 2)


def _transcript_fault(clip: Clip, transcript: str) -> str | None:
    letters = sum(map(_letters, transcript))
    if not letters:
        return "its transcript has no words. Give what the clip says, or no transcript."
    if letters > _FASTEST * clip.duration:
        return (
            f"its transcript is too long to be said in {clip.duration:.1f} s. Give only what the clip says."
        )
    if letters < _SLOWEST * _sounding_seconds(clip):
        return f"its transcript is too short for {clip.duration:.1f} s of audio. Give all that the clip says."
    return None


def _letters(character: str) -> float:
    """About how many Latin letters take as long to say."""
    if unicodedata.category(character)[0] not in "LMN":
        return 0
    return 2.5 if unicodedata.east_asian_width(character) == "W" or character.isdigit() else 1


def _sounding_seconds(clip: Clip) -> float:
    window = clip.sample_rate // 50
    levels = clip.samples[: len(clip.samples) // window * window].reshape(-1, window).std(axis=1)
    return clip.duration * float(np.mean(levels > 0.05 * levels.max()))
