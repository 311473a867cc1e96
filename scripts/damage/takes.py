"""Speaks sentences from a book, and notes where each word is."""

from __future__ import annotations

import hashlib
import json
import random
import re
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from piper import PiperConfig, PiperVoice, SynthesisConfig
from piper.patch_voice_with_alignment import add_alignment_output

from engine.catalog import describe, download
from engine.speech import to_pcm
from pipeline.books.readers.epub_book import read_epub
from pipeline.books.readers.text_book import read_text
from pipeline.books.skipping import skip_boilerplate

_SENTENCE_END = re.compile(r"(?<!\bMr\.)(?<!\bMrs\.)(?<=[.!?])\s+(?=[A-Z])")
_SHORT_SENTENCE = re.compile(r"[A-Z][\w ,;:'’—.-]{28,118}[.!?]")


@dataclass(frozen=True, eq=False)
class Spoken:
    text: str
    pcm: NDArray[np.int16]
    sample_rate: int
    words: NDArray[np.int64]
    """Each word's first sample and the one after its last, from Piper's own phoneme durations.

    A word's sound begins up to 0.15 s before that, in the time that Piper counts to the space.
    """
    speaker: Speaker | None
    """None for a take of another model, whose words were found by `alignment.py`."""
    language: str = "en"
    model: str = "piper"


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]


class Speaker:
    """A Piper voice that keeps its takes in a folder."""

    def __init__(self, voice: str, cache: Path) -> None:
        self._name, self._cache = voice, cache
        self._voice: PiperVoice | None = None
        cache.mkdir(parents=True, exist_ok=True)

    def say(self, text: str) -> Spoken:
        path = self._cache / f"{digest(text.encode())}.npz"
        if not path.exists():
            self._voice = self._voice or _load(self._name)
            pcm, words = _speak(self._voice, text)
            np.savez(path, pcm=pcm, rate=self._voice.config.sample_rate, words=words)
        with np.load(path) as saved:
            return Spoken(text, saved["pcm"], int(saved["rate"]), saved["words"], self)


def sentences(book: Path, count: int) -> list[str]:
    """A seeded sample of the book's short sentences, names and all."""
    blocks = (read_epub if book.suffix == ".epub" else read_text)(book).blocks
    skip_boilerplate(blocks)
    found: set[str] = set()
    for block in blocks:
        text = " ".join(re.sub(r'["“”]', "", block.text).split())
        if block.kind == "text" and not block.skip:
            found.update(filter(_SHORT_SENTENCE.fullmatch, _SENTENCE_END.split(text)))
    chosen = sorted(sentence for sentence in found if len(sentence.split()) >= 7)
    random.Random(0).shuffle(chosen)
    return chosen[:count]


def _load(name: str) -> PiperVoice:
    path = download(describe(name))
    model = onnx.load(path)
    add_alignment_output(model)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    onnxruntime.set_seed(0)
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return PiperVoice(session, PiperConfig.from_dict(json.loads(Path(f"{path}.json").read_bytes())))


def _speak(voice: PiperVoice, text: str) -> tuple[NDArray[np.int16], NDArray[np.int64]]:
    chunks = list(voice.synthesize(text, SynthesisConfig(volume=0.9), include_alignments=True))
    phonemes = [phoneme for chunk in chunks for phoneme in chunk.phoneme_alignments or ()]
    words, position = [], 0
    for is_word, run in groupby(phonemes, key=lambda timed: timed.phoneme not in " ^$,.;:!?—"):
        start, position = position, position + sum(int(timed.num_samples) for timed in run)
        if is_word:
            words.append((start, position))
    return to_pcm(np.concatenate([chunk.audio_float_array for chunk in chunks])), np.array(words)
