"""The takes to listen to: each with its sound, and its text against its transcript."""

from __future__ import annotations

import base64
import io
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import soundfile

from pipeline.checks.asr.choice import Guesses
from pipeline.checks.compare import compare
from pipeline.checks.words import UNSPACED, split_words
from pipeline.store import RunFolder

_MAX_SECONDS = 120
_MP3_RATES = (8_000, 11_025, 12_000, 16_000, 22_050, 24_000, 32_000, 44_100, 48_000)
_PIECE = re.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}]+|\s+")

Marked = list[tuple[str, bool]]
"""Pieces of a text, and whether each is in error."""


@dataclass(frozen=True, kw_only=True)
class Listening:
    id: str
    voice: str | None
    attempts: int
    score: float | None
    kind: str | None
    message: str | None
    text: Marked
    transcript: Marked | None
    path: str | None
    sound: str | None
    """A data URL; empty for a file that holds no samples."""
    is_silent: bool = False


def listenings(folder: RunFolder, results: pa.Table, guesses: Guesses) -> list[Listening]:
    best = folder.ledger().best_rejected(
        results["row_hash"].to_numpy(), ["rejected_path", "error_kind", "error"]
    )
    return [
        _listening(
            folder, row | (kept if row["status"] == "failed" and kept["rejected_path"] else {}), guesses
        )
        for row, kept in zip(results.to_pylist(), best.to_pylist(), strict=True)
    ]


def _listening(folder: RunFolder, row: dict[str, Any], guesses: Guesses) -> Listening:
    text, transcript = row.get("spoken") or row["text"], row["transcript"]
    marked, heard = [(text, False)], None
    if transcript is not None:
        found = compare(text, transcript, language=guesses.language_of(text, row.get("language")))
        marked, heard = _mark(text, found.written_errors), _mark(transcript, found.heard_errors)
    path = row["audio_path"] or row.get("rejected_path")
    sound, is_silent = _sound(folder, path) if path else (None, False)
    return Listening(
        id=row["id"],
        voice=row.get("voice"),
        attempts=row["attempts"],
        score=row["check_score"],
        kind=row["error_kind"] or row["check_finding"],
        message=row["error"],
        text=marked,
        transcript=heard,
        path=path,
        sound=sound,
        is_silent=is_silent or row["error_kind"] == "silence",
    )


def _mark(text: str, errors: Collection[int]) -> Marked:
    marked, seen = [], 0
    for piece in _PIECE.findall(text):
        words = range(seen, seen := seen + len(split_words(piece, None)))
        marked.append((piece, any(word in errors for word in words)))
    return marked


def _sound(folder: RunFolder, path: str) -> tuple[str | None, bool]:
    """The data URL, and whether there is nothing to hear."""
    try:
        pcm, rate = folder.read_take(path)
    except (OSError, soundfile.SoundFileError):
        return None, False
    if not len(pcm):
        return "", True
    file = io.BytesIO()
    format, type = ("MP3", "mpeg") if rate in _MP3_RATES else ("WAV", "wav")
    soundfile.write(file, pcm[: _MAX_SECONDS * rate] / np.float32(32768), rate, format=format)
    return f"data:audio/{type};base64,{base64.b64encode(file.getvalue()).decode()}", not pcm.any()
