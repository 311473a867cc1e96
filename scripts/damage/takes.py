"""Speaks sentences from a book, and notes where each word is."""

from __future__ import annotations

import html
import json
import random
import re
import zipfile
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

_SENTENCE_END = re.compile(r"(?<!\bMr\.)(?<!\bMrs\.)(?<=[.!?])\s+(?=[A-Z])")
_SHORT_SENTENCE = re.compile(r"[A-Z][\w ,;:'’—.-]{28,118}[.!?]")


@dataclass(frozen=True, eq=False)
class Spoken:
    text: str
    pcm: NDArray[np.int16]
    sample_rate: int
    words: NDArray[np.int64]
    """Each word's first sample and the one after its last, from Piper's own phoneme durations."""


def sentences(epub: Path, count: int) -> list[str]:
    """A seeded sample of the book's short sentences, names and all."""
    with zipfile.ZipFile(epub) as book:
        pages = "".join(
            book.read(name).decode() for name in book.namelist() if re.search(r"\.x?html?$", name)
        )
    found: set[str] = set()
    for paragraph in re.findall(r"<p\b[^>]*>(.*?)</p>", pages, re.DOTALL):
        text = " ".join(re.sub(r'<[^>]+>|["“”]', "", html.unescape(paragraph)).split())
        found.update(filter(_SHORT_SENTENCE.fullmatch, _SENTENCE_END.split(text)))
    chosen = sorted(sentence for sentence in found if len(sentence.split()) >= 7)
    random.Random(0).shuffle(chosen)
    return chosen[:count]


def speak(voice_name: str, texts: list[str], cache: Path) -> list[Spoken]:
    cache.mkdir(parents=True, exist_ok=True)
    paths = [cache / f"{number}.npz" for number in range(len(texts))]
    voice = None
    for text, path in zip(texts, paths, strict=True):
        if not path.exists() or np.load(path)["text"] != text:
            voice = voice or _load(voice_name)
            take = _speak(voice, text)
            np.savez(path, text=text, pcm=take.pcm, rate=take.sample_rate, words=take.words)
    return [Spoken(str(s["text"]), s["pcm"], int(s["rate"]), s["words"]) for s in map(np.load, paths)]


def _load(name: str) -> PiperVoice:
    path = download(describe(name))
    model = onnx.load(path)
    add_alignment_output(model)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    onnxruntime.set_seed(0)
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return PiperVoice(session, PiperConfig.from_dict(json.loads(Path(f"{path}.json").read_bytes())))


def _speak(voice: PiperVoice, text: str) -> Spoken:
    chunks = list(voice.synthesize(text, SynthesisConfig(volume=0.9), include_alignments=True))
    phonemes = [phoneme for chunk in chunks for phoneme in chunk.phoneme_alignments or ()]
    words, position = [], 0
    for is_word, run in groupby(phonemes, key=lambda timed: timed.phoneme not in " ^$,.;:!?—"):
        start, position = position, position + sum(int(timed.num_samples) for timed in run)
        if is_word:
            words.append((start, position))
    pcm = to_pcm(np.concatenate([chunk.audio_float_array for chunk in chunks]))
    return Spoken(text, pcm, voice.config.sample_rate, np.array(words))
